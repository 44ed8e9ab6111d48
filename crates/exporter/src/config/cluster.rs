//! One search cluster, as configured.

use std::path::PathBuf;

use leadsman_clients::parse_address;
use leadsman_clients::search::{Authentication, Connection, Secret};
use leadsman_control::{Period, Problem, Selector};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de::Error};
use url::Url;

use leadsman_metrics::Collect;

/// An Elasticsearch or OpenSearch cluster.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Cluster {
    /// The `cluster` label, and the name by which data sets refer to it.
    pub(crate) name: String,
    /// Its HTTP address.
    #[schemars(with = "String")]
    #[serde(deserialize_with = "address")]
    uri: Url,
    /// All its pods, masters too. Rollouts use this to protect it.
    pub(crate) pods: Option<Pods>,
    /// Which of its metrics are collected, and how often.
    #[serde(default)]
    pub(crate) collect: Collect,
    /// The user whose password is in `passwordFile`.
    username: Option<String>,
    /// A file with the password. Like the other files, it is read again when it changes.
    password_file: Option<PathBuf>,
    /// A file with an encoded API key.
    api_key_file: Option<PathBuf>,
    /// Signs requests for Amazon OpenSearch Service, in place of a password or key.
    aws: Option<Aws>,
    /// A PEM file with certificates to trust: a private CA's, or the server's own.
    ca_file: Option<PathBuf>,
    /// A PEM client certificate.
    client_cert_file: Option<PathBuf>,
    /// The PEM key of the client certificate.
    client_key_file: Option<PathBuf>,
    /// Accept any server certificate.
    #[serde(default)]
    insecure_skip_verify: bool,
    /// The limit on each request.
    #[serde(default = "default_timeout")]
    timeout: Period,
    /// Set for the cluster of `--es.uri`, which is labelled with the name that it gives itself.
    #[serde(skip)]
    from_flags: Option<Connection>,
}

/// Pods, by namespace and labels.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pods {
    /// Their namespace.
    pub(crate) namespace: String,
    /// Their labels.
    pub(crate) selector: Selector,
}

/// A domain of Amazon OpenSearch Service. Credentials are found as AWS's own tools find them.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Aws {
    /// Its region, such as `eu-west-1`.
    region: String,
    /// An IAM role to assume first.
    role_arn: Option<String>,
}

/// `Url`'s own errors quote the address, password and all.
fn address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Url, D::Error> {
    let text = String::deserialize(deserializer)?;
    let advice = if text.contains('@') { "; `passwordFile` needs no encoding" } else { "" };
    parse_address(&text).map_err(|problem| D::Error::custom(format!("{problem}{advice}")))
}

fn default_timeout() -> Period {
    Period::seconds(5)
}

impl Cluster {
    /// The name by which data sets refer to the cluster of `--es.uri`.
    pub(crate) const FLAGS_NAME: &str = "default";

    pub(crate) fn from_flags(connection: Connection) -> Self {
        Self {
            name: Self::FLAGS_NAME.to_owned(),
            uri: connection.uri().clone(),
            pods: None,
            collect: Collect::default(),
            username: None,
            password_file: None,
            api_key_file: None,
            aws: None,
            ca_file: None,
            client_cert_file: None,
            client_key_file: None,
            insecure_skip_verify: false,
            timeout: default_timeout(),
            from_flags: Some(connection),
        }
    }

    pub(crate) fn is_from_flags(&self) -> bool {
        self.from_flags.is_some()
    }

    pub(crate) fn connection(&self) -> Connection {
        if let Some(connection) = &self.from_flags {
            return connection.clone();
        }
        let mut connection = Connection::new(self.uri.clone());
        if let Some(Aws { region, role_arn }) = self.aws.clone() {
            connection.authentication = Some(Authentication::Aws { region, role_arn });
        } else if let Some(file) = &self.api_key_file {
            connection.authentication = Some(Authentication::ApiKey(Secret::File(file.clone())));
        } else if let (Some(user), Some(file)) = (&self.username, &self.password_file) {
            connection.authentication =
                Some(Authentication::Basic(user.clone(), Secret::File(file.clone())));
        }
        connection.timeout = self.timeout.duration();
        connection.ca_file.clone_from(&self.ca_file);
        connection.client_certificate =
            self.client_cert_file.clone().zip(self.client_key_file.clone());
        connection.skip_verify = self.insecure_skip_verify;
        connection
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let user = self.username.is_some();
        let password = self.password_file.is_some();
        let certificate = self.client_cert_file.is_some();
        let key = self.client_key_file.is_some();
        let checks = [
            (
                self.aws.is_some() && (password || self.api_key_file.is_some()),
                "aws",
                "cannot be used together with `passwordFile` or `apiKeyFile`",
            ),
            (user && !password, "passwordFile", "is required with `username`"),
            (password && !user, "username", "is required with `passwordFile`"),
            (
                password && self.api_key_file.is_some(),
                "apiKeyFile",
                "cannot be used together with `passwordFile`",
            ),
            (certificate && !key, "clientKeyFile", "is required with `clientCertFile`"),
            (key && !certificate, "clientCertFile", "is required with `clientKeyFile`"),
            (self.timeout == Period::ZERO, "timeout", "must be longer than zero"),
        ];
        let own = checks
            .into_iter()
            .filter(|(wrong, ..)| *wrong)
            .map(|(_, key, message)| Problem::new(key, message));
        own.chain(self.collect.problems().into_iter().map(|problem| problem.within("collect")))
            .collect()
    }
}
