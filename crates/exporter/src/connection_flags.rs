//! How to reach one cluster, from elasticsearch_exporter's flags and variables.

use std::path::PathBuf;

use leadsman_clients::parse_address;
use leadsman_clients::search::{Authentication, Connection, Secret};
use leadsman_control::Period;

/// An empty value is no value, since charts pass flags that way.
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct ConnectionFlags {
    /// The cluster's address; credentials come from ES_API_KEY, from ES_USERNAME and ES_PASSWORD,
    /// or from the URL
    #[arg(long = "es.uri", value_name = "URL")]
    uri: Option<String>,
    /// The limit on each request [default: 5s]
    #[arg(long = "es.timeout", value_name = "PERIOD")]
    timeout: Option<Period>,
    /// PEM certificates to trust: a private CA's, or the server's own
    #[arg(long = "es.ca", value_name = "FILE")]
    ca: Option<String>,
    /// A PEM client certificate
    #[arg(long = "es.client-cert", value_name = "FILE")]
    client_cert: Option<String>,
    /// The PEM key of the client certificate
    #[arg(long = "es.client-private-key", value_name = "FILE")]
    client_key: Option<String>,
    /// Accept any server certificate
    #[arg(long = "es.ssl-skip-verify", overrides_with_all = ["skip_verify", "verify"])]
    skip_verify: bool,
    #[arg(long = "no-es.ssl-skip-verify", hide = true)]
    #[arg(overrides_with_all = ["skip_verify", "verify"])]
    verify: bool,
    /// Sign requests for Amazon OpenSearch Service in this region
    #[arg(long = "aws.region", value_name = "REGION")]
    aws_region: Option<String>,
    /// An IAM role to assume for signing
    #[arg(long = "aws.role-arn", value_name = "ARN")]
    aws_role_arn: Option<String>,
}

impl ConnectionFlags {
    /// The connection to `--es.uri` or, without it, to `default_uri`, if there is one.
    pub(crate) fn connection(
        &self,
        default_uri: Option<&str>,
    ) -> Result<Option<Connection>, String> {
        match self.uri.as_deref().or(default_uri) {
            Some(uri) => self.connection_to(uri, |name| std::env::var(name).ok()).map(Some),
            None => self.first_given().map_or(Ok(None), |flag| Err(needs_uri(flag))),
        }
    }

    fn first_given(&self) -> Option<&'static str> {
        let flags = [
            ("es.timeout", self.timeout.is_some()),
            ("es.ca", file(&self.ca).is_some()),
            ("es.client-cert", file(&self.client_cert).is_some()),
            ("es.client-private-key", file(&self.client_key).is_some()),
            ("es.ssl-skip-verify", self.skip_verify),
            ("aws.region", text(&self.aws_region).is_some()),
            ("aws.role-arn", text(&self.aws_role_arn).is_some()),
        ];
        flags.into_iter().find_map(|(flag, given)| given.then_some(flag))
    }

    fn connection_to(
        &self,
        uri: &str,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Connection, String> {
        // Not left to clap, which would quote it, password and all.
        let uri = parse_address(uri).map_err(|problem| {
            let has_login = uri.contains('@');
            let advice =
                if has_login { "; ES_USERNAME and ES_PASSWORD need no encoding" } else { "" };
            format!("--es.uri {problem}{advice}")
        })?;
        let mut connection = Connection::new(uri);

        let variable = |name| environment(name).filter(|value| !value.is_empty());
        match (variable("ES_API_KEY"), variable("ES_USERNAME"), variable("ES_PASSWORD")) {
            (Some(key), ..) => {
                connection.authentication = Some(Authentication::ApiKey(Secret::Text(key)))
            }
            (None, Some(user), Some(password)) => {
                connection.authentication =
                    Some(Authentication::Basic(user, Secret::Text(password)));
            }
            (None, None, None) => {}
            _ => tracing::warn!(
                "ES_USERNAME and ES_PASSWORD count only together; the one that is set is not used"
            ),
        }

        match (text(&self.aws_region), text(&self.aws_role_arn)) {
            (Some(region), role_arn) => {
                let signature = Authentication::Aws { region, role_arn };
                if connection.authentication.replace(signature).is_some() {
                    tracing::warn!("--aws.region signs requests, so no password or key is sent");
                }
            }
            (None, Some(_)) => tracing::warn!("--aws.role-arn is not used without --aws.region"),
            (None, None) => {}
        }

        connection.client_certificate = match (file(&self.client_cert), file(&self.client_key)) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => {
                return Err("--es.client-cert and --es.client-private-key must be given together"
                    .to_owned());
            }
        };
        connection.ca_file = file(&self.ca);
        connection.skip_verify = self.skip_verify;
        match self.timeout {
            Some(Period::ZERO) => return Err("--es.timeout must be longer than zero".to_owned()),
            Some(timeout) => connection.timeout = timeout.duration(),
            None => {}
        }
        Ok(connection)
    }
}

/// The refusal of a flag that would otherwise have no effect.
pub(crate) fn needs_uri(flag: &str) -> String {
    format!("--{flag} describes the cluster of --es.uri, which is not given")
}

fn text(flag: &Option<String>) -> Option<String> {
    flag.clone().filter(|text| !text.is_empty())
}

fn file(flag: &Option<String>) -> Option<PathBuf> {
    text(flag).map(PathBuf::from)
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    #[command(no_binary_name = true)]
    struct Line {
        #[command(flatten)]
        flags: ConnectionFlags,
    }

    fn flags(line: &str) -> ConnectionFlags {
        Line::parse_from(line.split_whitespace()).flags
    }

    #[test]
    fn variables_beat_the_uri_and_a_key_beats_a_password() {
        let proof = |variables: &[(&str, &str)]| {
            let variable = |name: &str| {
                variables.iter().find(|(own, _)| *own == name).map(|(_, value)| (*value).into())
            };
            flags("").connection_to("https://u:p@search", variable).unwrap().authentication.unwrap()
        };
        let basic = |user: &str, password: &str| {
            Authentication::Basic(user.into(), Secret::Text(password.into()))
        };
        let all = [("ES_USERNAME", "ada"), ("ES_PASSWORD", "secret"), ("ES_API_KEY", "key")];
        assert_eq!(proof(&all[..1]), basic("u", "p"));
        assert_eq!(proof(&all[..2]), basic("ada", "secret"));
        assert_eq!(proof(&all), Authentication::ApiKey(Secret::Text("key".into())));
    }

    #[test]
    fn the_last_word_on_verification_wins() {
        let skips =
            |line| flags(line).connection(Some("https://search")).unwrap().unwrap().skip_verify;
        assert!(skips("--no-es.ssl-skip-verify --es.ssl-skip-verify"));
        assert!(!skips("--es.ssl-skip-verify --no-es.ssl-skip-verify"));
    }

    #[test]
    fn mistakes_name_their_flag_and_quote_no_password() {
        for (line, flag) in [
            ("--es.uri=ada:hunter2@search:9200", "--es.uri"),
            ("--es.uri=http://ada:hunter2/x@search", "--es.uri"),
            ("--es.uri=http://ada:92/hunter2@search", "percent-encode"),
            ("--aws.region=eu-west-1", "--aws.region describes"),
            ("--es.uri=http://search --es.client-cert=a.pem", "--es.client-private-key"),
            ("--es.uri=http://search --es.timeout=0s", "--es.timeout"),
            ("--es.ca=ca.pem", "--es.ca describes"),
        ] {
            let refusal = flags(line).connection(None).unwrap_err();
            assert!(refusal.contains(flag) && !refusal.contains("hunter2"), "{refusal}");
        }
        assert_eq!(flags("--es.ca=").connection(None), Ok(None));
    }
}
