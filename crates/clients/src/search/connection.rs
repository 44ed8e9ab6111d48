use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use elasticsearch::{
    auth::{ClientCertificate, Credentials},
    cert::{Certificate, CertificateValidation},
    http::transport::{SingleNodeConnectionPool, Transport, TransportBuilder},
};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::{Error, error::root_cause, is_this_machine, without_secrets};

/// Where a cluster is, and how to prove who asks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Connection {
    uri: Url,
    /// The limit on each request, its reply included.
    pub timeout: Duration,
    /// A password or an API key.
    pub authentication: Option<Authentication>,
    /// PEM certificates to trust beside the public roots.
    pub ca_file: Option<PathBuf>,
    /// A PEM client certificate and its key.
    pub client_certificate: Option<(PathBuf, PathBuf)>,
    /// Accept any server certificate.
    pub skip_verify: bool,
}

/// What goes into the `Authorization` header.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Authentication {
    /// A user name and its password.
    Basic(String, Secret),
    /// An encoded API key.
    ApiKey(Secret),
}

/// A password or key, which `Debug` does not print.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Secret {
    /// The secret itself.
    Text(String),
    /// A file that holds it. Line ends at its end do not count.
    File(PathBuf),
}

/// What the connection's files held when they were last read.
#[derive(PartialEq, Eq)]
pub(super) struct Files {
    secret: Option<String>,
    ca: Option<String>,
    identity: Option<String>,
}

impl Connection {
    /// A connection with a timeout of five seconds. Credentials in `uri` move to `authentication`.
    pub fn new(uri: Url) -> Self {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let password = Secret::Text(decoded(uri.password().unwrap_or_default()));
        Self {
            authentication: (!uri.username().is_empty())
                .then(|| Authentication::Basic(decoded(uri.username()), password)),
            uri: without_secrets(&uri),
            timeout: Duration::from_secs(5),
            ca_file: None,
            client_certificate: None,
            skip_verify: false,
        }
    }

    /// The cluster's address, which holds no credentials.
    pub fn uri(&self) -> &Url {
        &self.uri
    }

    /// Reads the files and sets up TLS, without connecting.
    pub fn check(&self) -> Result<(), Error> {
        self.transport(&self.read_files()?).map(drop)
    }

    pub(super) fn read_files(&self) -> Result<Files, Error> {
        let secret = self.authentication.as_ref().map(
            |(Authentication::Basic(_, secret) | Authentication::ApiKey(secret))| match secret {
                Secret::Text(text) => Ok(text.clone()),
                Secret::File(path) => {
                    read(path).map(|text| text.trim_end_matches(['\r', '\n']).to_owned())
                }
            },
        );
        let identity = |(certificate, key): &(PathBuf, PathBuf)| {
            Ok::<_, Error>([read(certificate)?, read(key)?].join("\n"))
        };
        Ok(Files {
            secret: secret.transpose()?,
            ca: self.ca_file.as_deref().map(read).transpose()?,
            identity: self.client_certificate.as_ref().map(identity).transpose()?,
        })
    }

    pub(super) fn transport(&self, files: &Files) -> Result<Transport, Error> {
        let mut builder = TransportBuilder::new(SingleNodeConnectionPool::new(self.uri.clone()))
            .enable_meta_header(false);
        if is_this_machine(&self.uri) {
            builder = builder.disable_proxy();
        }
        if self.skip_verify {
            builder = builder.cert_validation(CertificateValidation::None);
        } else if let Some(pem) = &files.ca {
            let roots = Certificate::from_pem(pem.as_bytes()).map_err(|error| {
                Error::Setup(format!("the CA file is not usable: {}", root_cause(&error)))
            })?;
            builder = builder.cert_validation(CertificateValidation::Full(roots));
        }
        if let Some(pem) = &files.identity {
            builder = builder.auth(ClientCertificate::Pem(pem.clone().into_bytes()).into());
        }
        let transport = builder.build().map_err(|error| {
            Error::Setup(format!("a certificate or key is not usable: {}", root_cause(&error)))
        })?;
        // Set afterwards, since the builder holds one kind of credential and a client certificate
        // may be there already.
        match (&self.authentication, files.secret.clone()) {
            (Some(Authentication::Basic(user, _)), Some(password)) => {
                transport.set_auth(Credentials::Basic(user.clone(), password));
            }
            (Some(Authentication::ApiKey(_)), Some(key)) => {
                transport.set_auth(api_key(key.trim())?)
            }
            _ => {}
        }
        Ok(transport)
    }
}

/// The crate panics on a key that is no valid header value.
fn api_key(key: &str) -> Result<Credentials, Error> {
    if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err(Error::Setup("the API key must be one word of printable ASCII".to_owned()));
    }
    Ok(Credentials::EncodedApiKey(key.to_owned()))
}

fn read(path: &Path) -> Result<String, Error> {
    std::fs::read_to_string(path)
        .map_err(|error| Error::Setup(format!("cannot read {}: {error}", path.display())))
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(_) => f.write_str("Text(..)"),
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
        }
    }
}
