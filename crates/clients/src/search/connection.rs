use std::{
    fmt,
    path::{Path, PathBuf},
    time::Duration,
};

use url::Url;

use crate::{
    Error,
    transport::{Identity, Limits, Login, TlsSettings, Transport, login_in},
    without_secrets,
};

/// The largest reply that is read from a search cluster, after decompression.
pub const MAX_REPLY_BYTES: usize = 96 << 20;

/// Where a cluster is, and how to prove who asks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Connection {
    uri: Url,
    /// The limit on each request, its reply included.
    pub timeout: Duration,
    /// A password, an API key or a signature.
    pub authentication: Option<Authentication>,
    /// PEM certificates to trust beside the system's and the public roots: authorities, or the
    /// server's own.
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
    /// A signature for Amazon OpenSearch Service, with the credentials that AWS's own tools would
    /// find. It needs the feature `aws`.
    Aws {
        /// The domain's region, such as `eu-west-1`.
        region: String,
        /// A role to assume first.
        role_arn: Option<String>,
    },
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
    tls: TlsSettings,
}

impl Connection {
    /// A connection with a timeout of five seconds. Credentials in `uri` move to `authentication`.
    pub fn new(uri: Url) -> Self {
        Self {
            authentication: login_in(&uri)
                .map(|(user, password)| Authentication::Basic(user, Secret::Text(password))),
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
        let secret = match &self.authentication {
            Some(Authentication::Basic(_, secret) | Authentication::ApiKey(secret)) => {
                Some(secret.read()?)
            }
            Some(Authentication::Aws { .. }) | None => None,
        };
        let identity = |(certificate, key): &(PathBuf, PathBuf)| {
            Ok::<_, Error>(Identity { certificates: read(certificate)?, key: read(key)? })
        };
        let tls = TlsSettings {
            trusted: self.ca_file.as_deref().map(read).transpose()?,
            identity: self.client_certificate.as_ref().map(identity).transpose()?,
            skip_verify: self.skip_verify,
        };
        Ok(Files { secret, tls })
    }

    pub(super) fn transport(&self, files: &Files) -> Result<Transport, Error> {
        let secret = files.secret.as_deref().unwrap_or_default();
        let login = match &self.authentication {
            None => Login::default(),
            Some(Authentication::Basic(user, _)) => Login::basic(user, secret),
            Some(Authentication::ApiKey(_)) => Login::api_key(secret.trim())?,
            Some(Authentication::Aws { region, role_arn }) => {
                Login::aws(region, role_arn.as_deref())?
            }
        };
        let limits = Limits { timeout: self.timeout, reply_bytes: MAX_REPLY_BYTES };
        Transport::new(&self.uri, &files.tls, login, limits)
    }
}

impl Secret {
    fn read(&self) -> Result<String, Error> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::File(path) => Ok(read(path)?.trim_end_matches(['\r', '\n']).to_owned()),
        }
    }
}

/// A file's text, without the byte order mark that some editors add.
fn read(path: &Path) -> Result<String, Error> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| Error::Setup(format!("cannot read {}: {error}", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(_) => f.write_str("Text(..)"),
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
        }
    }
}
