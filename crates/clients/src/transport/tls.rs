//! The one set of TLS settings.
//!
//! This is OpenSSL rather than rustls, which refuses much that search clusters are set up with: a
//! self-signed authority as the server's certificate, P-521 keys, X.509 version 1.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::LazyLock;

use openssl::error::ErrorStack;
use openssl::pkey::PKey;
use openssl::ssl::{
    Ssl, SslContext, SslContextBuilder, SslMethod, SslMode, SslVerifyMode, SslVersion,
};
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags};
use openssl::x509::{X509, X509VerifyResult};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_openssl::SslStream;

use crate::{Error, error::root_cause};

// OpenSSL's `X509_V_ERR_*` codes, which its crate does not name.
const NOT_YET_VALID: i32 = 9;
const EXPIRED: i32 = 10;
const WRONG_NAME: i32 = 62;
const WRONG_ADDRESS: i32 = 64;

/// The system's store, or `SSL_CERT_FILE` and `SSL_CERT_DIR`, and the public roots for an image
/// that has no store.
static ROOTS: LazyLock<Vec<X509>> = LazyLock::new(|| {
    let system = rustls_native_certs::load_native_certs();
    for error in &system.errors {
        tracing::warn!(%error, "some of the system's trusted certificates cannot be read");
    }
    let all = system.certs.iter().chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    let distinct: BTreeSet<&[u8]> = all.map(AsRef::as_ref).collect();
    distinct.into_iter().filter_map(|der| X509::from_der(der).ok()).collect()
});

/// What a connection's PEM files hold.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct TlsSettings {
    pub(crate) trusted: Option<String>,
    pub(crate) identity: Option<Identity>,
    pub(crate) skip_verify: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Identity {
    /// The client's own first, then any that lead to its authority.
    pub(crate) certificates: String,
    pub(crate) key: String,
}

#[derive(Clone)]
pub(super) struct Tls(SslContext);

impl Tls {
    pub(super) fn new(settings: &TlsSettings) -> Result<Self, Error> {
        let mut context = context().map_err(unusable("the TLS library"))?;
        if settings.skip_verify {
            context.set_verify(SslVerifyMode::NONE);
        } else {
            let own = settings.trusted.as_deref().map(|pem| certificates(pem, "the CA file"));
            for certificate in own.transpose()?.iter().flatten().chain(ROOTS.iter()) {
                let added = context.cert_store_mut().add_cert(certificate.clone());
                added.map_err(unusable("the CA file"))?;
            }
        }
        if let Some(identity) = &settings.identity {
            present(identity, &mut context)?;
        }
        Ok(Self(context.build()))
    }

    pub(super) async fn connect<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        host: &str,
        stream: S,
    ) -> Result<SslStream<S>, Error> {
        let host = host.trim_matches(['[', ']']).trim_end_matches('.');
        let stream = self.session(host).and_then(|session| SslStream::new(session, stream));
        let mut stream = stream.map_err(unusable("the host name"))?;
        let Err(error) = Pin::new(&mut stream).connect().await else { return Ok(stream) };
        let verdict = stream.ssl().verify_result();
        let is_checked = self.0.verify_mode() != SslVerifyMode::NONE;
        Err(Error::Unreachable(if is_checked && verdict != X509VerifyResult::OK {
            rejection(verdict, host)
        } else {
            explain(&error).unwrap_or_else(|| format!("TLS: {}", root_cause(&error)))
        }))
    }

    fn session(&self, host: &str) -> Result<Ssl, ErrorStack> {
        let mut session = Ssl::new(&self.0)?;
        match host.parse::<IpAddr>() {
            Ok(address) => session.param_mut().set_ip(address)?,
            Err(_) => {
                session.set_hostname(host)?;
                session.param_mut().set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
                session.param_mut().set_host(host)?;
            }
        }
        Ok(session)
    }
}

/// `SslConnector` would parse the system's store again for each cluster.
fn context() -> Result<SslContextBuilder, ErrorStack> {
    let mut context = SslContext::builder(SslMethod::tls_client())?;
    context.set_verify(SslVerifyMode::PEER);
    // Any listed certificate is trusted, be it a root, an intermediate or the server's own.
    context.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
    context.set_min_proto_version(Some(SslVersion::TLS1_2))?;
    // As in Go, and whatever the distribution's default: RSA from 1,024 bits, and no SHA-1.
    context.set_security_level(1);
    context.set_mode(
        SslMode::ACCEPT_MOVING_WRITE_BUFFER
            | SslMode::ENABLE_PARTIAL_WRITE
            | SslMode::RELEASE_BUFFERS,
    );
    Ok(context)
}

fn present(identity: &Identity, context: &mut SslContextBuilder) -> Result<(), Error> {
    const CERTIFICATE: &str = "the client certificate";
    let mut chain = certificates(&identity.certificates, CERTIFICATE)?;
    context.set_certificate(&chain.remove(0)).map_err(unusable(CERTIFICATE))?;
    for issuer in chain {
        context.add_extra_chain_cert(issuer).map_err(unusable(CERTIFICATE))?;
    }
    // Without a passphrase of ours, OpenSSL would ask for one on the terminal.
    let key =
        PKey::private_key_from_pem_passphrase(identity.key.as_bytes(), b"").map_err(|_| {
            Error::Setup("the client key must be a PEM private key with no passphrase".to_owned())
        })?;
    context.set_private_key(&key).and_then(|()| context.check_private_key()).map_err(|_| {
        Error::Setup("the client key does not belong to the client certificate".to_owned())
    })
}

/// At least one.
fn certificates(pem: &str, what: &'static str) -> Result<Vec<X509>, Error> {
    let all = X509::stack_from_pem(pem.as_bytes()).map_err(unusable(what))?;
    if all.is_empty() {
        return Err(Error::Setup(format!("{what} is not usable: it holds no PEM certificate")));
    }
    Ok(all)
}

fn unusable(what: &'static str) -> impl Fn(ErrorStack) -> Error {
    move |stack| Error::Setup(format!("{what} is not usable: {}", reason(&stack)))
}

fn reason(stack: &ErrorStack) -> &'static str {
    stack.errors().iter().find_map(|error| error.reason()).unwrap_or("no reason given")
}

fn rejection(verdict: X509VerifyResult, host: &str) -> String {
    match verdict.as_raw() {
        WRONG_NAME | WRONG_ADDRESS => format!(
            "the server's certificate is not valid for the name {host}; connect by a name that it \
             lists"
        ),
        EXPIRED => "the server's certificate, or its issuer's, has expired".to_owned(),
        NOT_YET_VALID => "the server's certificate is not valid yet; check the clock".to_owned(),
        _ => format!(
            "the server's certificate is not trusted ({}); put its issuer in the CA file or the \
             system's store",
            verdict.error_string()
        ),
    }
}

/// What went wrong, if `error` comes from TLS.
pub(super) fn explain(error: &(dyn std::error::Error + 'static)) -> Option<String> {
    let mut causes = std::iter::successors(Some(error), |error| error.source());
    let reason = reason(causes.find_map(|cause| cause.downcast_ref())?);
    let advice = match reason {
        "wrong version number" => "; the server may speak plain http, not https",
        _ if ["certificate", "unknown ca"].iter().any(|word| reason.contains(word)) => {
            "; does the server accept this client's certificate?"
        }
        _ => "",
    };
    Some(format!("TLS: {reason}{advice}"))
}
