//! The web configuration file of Prometheus's exporter-toolkit.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue};
use leadsman_control::{Period, Problem};
use serde::{Deserialize, Deserializer, de::Error};

/// The headers that may be set, each with its values if not any will do.
const HEADERS: &[(&str, &[&str])] = &[
    ("Content-Security-Policy", &[]),
    ("Strict-Transport-Security", &[]),
    ("X-Content-Type-Options", &["nosniff"]),
    ("X-Frame-Options", &["deny", "sameorigin"]),
    ("X-XSS-Protection", &[]),
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub(super) tls_server_config: Option<TlsSection>,
    http_server_config: Option<HttpSection>,
    pub(super) basic_auth_users: Option<BTreeMap<String, Hash>>,
    pub(super) rate_limit: Option<RateLimit>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TlsSection {
    pub(super) cert: Option<String>,
    pub(super) cert_file: Option<String>,
    pub(super) key: Option<String>,
    pub(super) key_file: Option<String>,
    pub(super) client_ca: Option<String>,
    pub(super) client_ca_file: Option<String>,
    pub(super) client_auth_type: Option<ClientAuth>,
    pub(super) client_allowed_sans: Option<Vec<String>>,
    pub(super) min_version: Option<TlsVersion>,
    pub(super) max_version: Option<TlsVersion>,
    pub(super) cipher_suites: Option<Vec<String>>,
    pub(super) prefer_server_cipher_suites: Option<bool>,
    pub(super) curve_preferences: Option<Vec<Curve>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub(super) enum ClientAuth {
    #[default]
    #[serde(rename = "NoClientCert", alias = "")]
    None,
    #[serde(rename = "RequestClientCert")]
    Request,
    #[serde(rename = "RequireAnyClientCert", alias = "RequireClientCert")]
    RequireAny,
    #[serde(rename = "VerifyClientCertIfGiven")]
    VerifyIfGiven,
    #[serde(rename = "RequireAndVerifyClientCert")]
    RequireAndVerify,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(super) enum TlsVersion {
    Tls10,
    Tls11,
    Tls12,
    Tls13,
}

#[derive(Clone, Copy, Deserialize)]
pub(super) enum Curve {
    #[serde(rename = "CurveP256")]
    P256,
    #[serde(rename = "CurveP384")]
    P384,
    #[serde(rename = "CurveP521")]
    P521,
    X25519,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct HttpSection {
    /// Every scraper falls back to HTTP/1.1, which is all that is offered.
    #[serde(rename = "http2")]
    _http2: Option<bool>,
    headers: Option<BTreeMap<String, String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RateLimit {
    #[serde(deserialize_with = "period_or_zero")]
    pub(super) interval: Option<Period>,
    pub(super) burst: u32,
}

/// A bcrypt hash.
#[derive(Clone)]
pub(super) struct Hash(pub(super) String);

/// Takes any value, since serde's own errors would quote a password that stands here by mistake.
impl<'de> Deserialize<'de> for Hash {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let text = value.as_str().map(str::trim);
        let hash = text.filter(|text| text.parse::<bcrypt::HashParts>().is_ok());
        hash.map(|hash| Self(hash.to_owned())).ok_or_else(|| {
            D::Error::custom("must be a bcrypt hash, as `htpasswd -nBC 10 USER` makes")
        })
    }
}

fn period_or_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Period>, D::Error> {
    let value = serde_json::Value::deserialize(deserializer)?;
    if value == 0 || value == "0" || value.is_null() {
        return Ok(None);
    }
    let period = Period::deserialize(value).map_err(D::Error::custom)?;
    Ok(Some(period).filter(|period| *period != Period::ZERO))
}

impl ClientAuth {
    pub(super) fn requires(self) -> bool {
        matches!(self, Self::RequireAny | Self::RequireAndVerify)
    }

    pub(super) fn verifies(self) -> bool {
        matches!(self, Self::VerifyIfGiven | Self::RequireAndVerify)
    }
}

impl File {
    pub(super) fn problems(&self) -> Vec<Problem> {
        let tls = self.tls_server_config.iter().flat_map(TlsSection::problems);
        let mut problems: Vec<_> = tls.map(|problem| problem.within("tls_server_config")).collect();
        problems.extend(self.headers().err());
        if self.rate_limit.as_ref().is_some_and(|it| it.interval.is_some() && it.burst == 0) {
            problems.push(Problem::new("rate_limit.burst", "must be at least 1"));
        }
        problems
    }

    pub(super) fn headers(&self) -> Result<HeaderMap, Problem> {
        let given = self.http_server_config.iter().flat_map(|it| it.headers.iter().flatten());
        let header = |(name, value): (&String, &String)| {
            let problem = |text| Problem::new(format!("http_server_config.headers.{name}"), text);
            let Some((_, values)) = HEADERS.iter().find(|it| it.0.eq_ignore_ascii_case(name))
            else {
                let names: Vec<_> = HEADERS.iter().map(|(name, _)| *name).collect();
                return Err(problem(format!("is not one of: {}", names.join(", "))));
            };
            if !values.is_empty() && !values.iter().any(|it| it.eq_ignore_ascii_case(value)) {
                return Err(problem(format!("must be {}", values.join(" or "))));
            }
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            header.ok_or_else(|| problem("must be one line of printable text".to_owned()))
        };
        given.filter(|(_, value)| !value.is_empty()).map(header).collect()
    }
}

impl TlsSection {
    /// A section with only versions or ciphers asks for no TLS.
    pub(super) fn is_enabled(&self) -> bool {
        self.has_cert() || self.has_key() || self.has_client_ca() || self.auth() != ClientAuth::None
    }

    pub(super) fn auth(&self) -> ClientAuth {
        self.client_auth_type.unwrap_or_default()
    }

    fn has_cert(&self) -> bool {
        given(&self.cert).or(given(&self.cert_file)).is_some()
    }

    fn has_key(&self) -> bool {
        given(&self.key).or(given(&self.key_file)).is_some()
    }

    fn has_client_ca(&self) -> bool {
        given(&self.client_ca).or(given(&self.client_ca_file)).is_some()
    }

    fn problems(&self) -> Vec<Problem> {
        let lowest = self.min_version.max(Some(TlsVersion::Tls12));
        let checks = [
            (self.is_enabled() && !self.has_cert(), "cert_file", "is required, or else `cert`"),
            (self.is_enabled() && !self.has_key(), "key_file", "is required, or else `key`"),
            (
                self.has_client_ca() && self.auth() == ClientAuth::None,
                "client_auth_type",
                "is required with a client CA; RequireAndVerifyClientCert checks every client",
            ),
            (
                self.auth().verifies() && !self.has_client_ca(),
                "client_ca_file",
                "is required to verify clients, or else `client_ca`",
            ),
            (
                self.client_allowed_sans.is_some() && !self.auth().requires(),
                "client_allowed_sans",
                "needs a client_auth_type that requires a certificate",
            ),
            (
                self.max_version.is_some() && self.max_version < lowest,
                "max_version",
                "must be at least TLS12, and not below min_version",
            ),
        ];
        let failed = checks.into_iter().filter(|(is_wrong, ..)| *is_wrong);
        failed.map(|(_, key, message)| Problem::new(key, message)).collect()
    }
}

/// An empty value is no value.
pub(super) fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|text| !text.is_empty())
}
