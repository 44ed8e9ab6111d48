//! TLS towards scrapers.

use std::net::IpAddr;
use std::path::Path;
use std::pin::Pin;

use openssl::error::ErrorStack;
use openssl::pkey::PKey;
use openssl::ssl::{
    Ssl, SslAcceptor, SslAcceptorBuilder, SslMethod, SslOptions, SslVerifyMode, SslVersion,
};
use openssl::x509::verify::X509VerifyFlags;
use openssl::x509::{GeneralNameRef, X509};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::file::{ClientAuth, Curve, TlsSection, TlsVersion, given};
use crate::{output, yaml::MAX_FILE_BYTES};

/// The PEM texts that a section holds or names.
#[derive(PartialEq, Eq)]
pub(super) struct Pems {
    cert: String,
    key: String,
    client_ca: String,
}

impl Pems {
    /// Relative paths start at `folder`.
    pub(super) fn read(section: &TlsSection, folder: &Path) -> Result<Self, String> {
        let read = |file, inline| match given(file) {
            Some(file) => output::read_text(&folder.join(file), MAX_FILE_BYTES)
                .map_err(|failure| failure.message().to_owned()),
            None => Ok(given(inline).unwrap_or_default().to_owned()),
        };
        Ok(Self {
            cert: read(&section.cert_file, &section.cert)?,
            key: read(&section.key_file, &section.key)?,
            client_ca: read(&section.client_ca_file, &section.client_ca)?,
        })
    }
}

pub(in crate::server) struct Tls {
    acceptor: SslAcceptor,
    allowed_names: Option<Vec<String>>,
}

impl Tls {
    pub(super) fn new(section: &TlsSection, pems: &Pems) -> Result<Self, String> {
        let mut builder = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())
            .map_err(unusable("TLS"))?;
        present(pems, &mut builder)?;
        check_clients(section.auth(), &pems.client_ca, &mut builder)?;
        restrict(section, &mut builder)?;
        Ok(Self { acceptor: builder.build(), allowed_names: section.client_allowed_sans.clone() })
    }

    pub(in crate::server) async fn accept(
        &self,
        socket: TcpStream,
    ) -> Result<SslStream<TcpStream>, String> {
        let stream = Ssl::new(self.acceptor.context()).and_then(|it| SslStream::new(it, socket));
        let mut stream = stream.map_err(unusable("TLS"))?;
        Pin::new(&mut stream).accept().await.map_err(|error| error.to_string())?;
        if let Some(allowed) = &self.allowed_names {
            let names = stream.ssl().peer_certificate().and_then(|it| it.subject_alt_names());
            if !names.iter().flatten().filter_map(name_text).any(|name| allowed.contains(&name)) {
                return Err("the client's certificate has none of client_allowed_sans".to_owned());
            }
        }
        Ok(stream)
    }
}

fn present(pems: &Pems, builder: &mut SslAcceptorBuilder) -> Result<(), String> {
    let mut chain = certificates(&pems.cert, "cert_file")?;
    builder.set_certificate(&chain.remove(0)).map_err(unusable("cert_file"))?;
    for issuer in chain {
        builder.add_extra_chain_cert(issuer).map_err(unusable("cert_file"))?;
    }
    // Without a passphrase of ours, OpenSSL would ask for one on the terminal.
    let key = PKey::private_key_from_pem_passphrase(pems.key.as_bytes(), b"")
        .map_err(|_| "key_file must hold a PEM private key with no passphrase")?;
    let fits = builder.set_private_key(&key).and_then(|()| builder.check_private_key());
    fits.map_err(|_| "key_file does not belong to cert_file".to_owned())
}

fn check_clients(
    auth: ClientAuth,
    authorities: &str,
    builder: &mut SslAcceptorBuilder,
) -> Result<(), String> {
    if auth == ClientAuth::None {
        return Ok(());
    }
    let failed = unusable("client_ca_file");
    let mut mode = SslVerifyMode::PEER;
    mode.set(SslVerifyMode::FAIL_IF_NO_PEER_CERT, auth.requires());
    // Without this, a client that resumes its session is turned away.
    builder.set_session_id_context(b"leadsman").map_err(&failed)?;
    if !auth.verifies() {
        builder.set_verify_callback(mode, |_, _| true);
        return Ok(());
    }
    builder.set_verify(mode);
    builder.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN).map_err(&failed)?;
    let trusted = certificates(authorities, "client_ca_file")?;
    trusted.into_iter().try_for_each(|it| builder.cert_store_mut().add_cert(it)).map_err(failed)
}

fn restrict(section: &TlsSection, builder: &mut SslAcceptorBuilder) -> Result<(), String> {
    let version = |version| match version {
        TlsVersion::Tls13 => SslVersion::TLS1_3,
        _ => SslVersion::TLS1_2,
    };
    let lowest = section.min_version.map_or(SslVersion::TLS1_2, version);
    builder.set_min_proto_version(Some(lowest)).map_err(unusable("min_version"))?;
    let highest = section.max_version.map(version);
    builder.set_max_proto_version(highest).map_err(unusable("max_version"))?;
    if section.prefer_server_cipher_suites != Some(false) {
        builder.set_options(SslOptions::CIPHER_SERVER_PREFERENCE);
    }

    let suites = section.cipher_suites.iter().flatten().map(|name| cipher(name));
    let mut suites = suites.collect::<Result<Vec<_>, _>>()?;
    // As in Go, the list does not narrow TLS 1.3, whose suites alone keep this prefix.
    suites.retain(|name| !name.starts_with("TLS_"));
    if !suites.is_empty() {
        builder.set_cipher_list(&suites.join(":")).map_err(unusable("cipher_suites"))?;
    }

    let curves = section.curve_preferences.iter().flatten().map(|curve| match curve {
        Curve::P256 => "P-256",
        Curve::P384 => "P-384",
        Curve::P521 => "P-521",
        Curve::X25519 => "X25519",
    });
    let curves = curves.collect::<Vec<_>>().join(":");
    if !curves.is_empty() {
        builder.set_groups_list(&curves).map_err(unusable("curve_preferences"))?;
    }
    Ok(())
}

/// OpenSSL's name for a cipher suite, from IANA's.
fn cipher(name: &str) -> Result<&'static str, String> {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let known = is_plain.then(|| openssl::ssl::cipher_name(name)).filter(|it| *it != "(NONE)");
    known.ok_or_else(|| format!("cipher_suites: {name:?} is not a cipher suite"))
}

fn name_text(name: &GeneralNameRef) -> Option<String> {
    let address = name.ipaddress().and_then(|bytes| {
        let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
        v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
    });
    let text = name.dnsname().or(name.email()).or(name.uri());
    text.map(String::from).or(address.map(|address| address.to_string()))
}

/// At least one.
fn certificates(pem: &str, key: &'static str) -> Result<Vec<X509>, String> {
    let all = X509::stack_from_pem(pem.as_bytes()).map_err(unusable(key))?;
    if all.is_empty() { Err(format!("{key} holds no PEM certificate")) } else { Ok(all) }
}

fn unusable(key: &'static str) -> impl Fn(ErrorStack) -> String {
    move |stack| {
        let reason = stack.errors().iter().find_map(|error| error.reason());
        format!("{key} is not usable: {}", reason.unwrap_or("no reason given"))
    }
}
