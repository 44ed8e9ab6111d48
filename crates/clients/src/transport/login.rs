//! How a request proves who sends it.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::{HeaderValue, Request, header::AUTHORIZATION};
use percent_encoding::percent_decode_str;
use url::Url;

use super::{reply::Deadline, secrets::Secrets};
use crate::Error;

#[derive(Default)]
pub(crate) struct Login {
    proof: Proof,
    secrets: Secrets,
}

#[derive(Default)]
enum Proof {
    #[default]
    None,
    Header(HeaderValue),
    #[cfg(feature = "aws")]
    Aws(Box<super::aws::Signer>),
}

/// The user name and password in a URL.
pub(crate) fn login_in(url: &Url) -> Option<(String, String)> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    (!url.username().is_empty() || url.password().is_some())
        .then(|| (decoded(url.username()), decoded(url.password().unwrap_or_default())))
}

impl Login {
    pub(crate) fn basic(user: &str, password: &str) -> Self {
        // With no password, the user name is a token.
        let secret = if password.is_empty() { user } else { password };
        Self::header("Basic", &BASE64_STANDARD.encode(format!("{user}:{password}")))
            .with_secrets([secret.to_owned()])
    }

    pub(crate) fn api_key(key: &str) -> Result<Self, Error> {
        if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Setup("the API key must be one word of printable ASCII".to_owned()));
        }
        let decoded = BASE64_STANDARD.decode(key).unwrap_or_default();
        let decoded = String::from_utf8_lossy(&decoded);
        let after_id = decoded.split_once(':').map(|(_, secret)| secret.to_owned());
        Ok(Self::header("ApiKey", key).with_secrets(after_id))
    }

    #[cfg(feature = "aws")]
    pub(crate) fn aws(region: &str, role_arn: Option<&str>) -> Result<Self, Error> {
        let signer = super::aws::Signer::new(region, role_arn)?;
        Ok(Self { proof: Proof::Aws(Box::new(signer)), secrets: Secrets::default() })
    }

    #[cfg(not(feature = "aws"))]
    pub(crate) fn aws(_region: &str, _role_arn: Option<&str>) -> Result<Self, Error> {
        Err(Error::Setup("signing for AWS needs a build with the Cargo feature `aws`".to_owned()))
    }

    fn header(scheme: &str, token: &str) -> Self {
        let mut value =
            HeaderValue::try_from(format!("{scheme} {token}")).expect("a token is printable ASCII");
        value.set_sensitive(true);
        Self { proof: Proof::Header(value), secrets: Secrets::default() }
            .with_secrets([token.to_owned()])
    }

    /// Names more that requests carry and errors must not.
    pub(crate) fn with_secrets(mut self, secrets: impl IntoIterator<Item = String>) -> Self {
        secrets.into_iter().for_each(|secret| self.secrets.add(&secret));
        self
    }

    pub(super) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub(super) fn is_aws(&self) -> bool {
        !matches!(self.proof, Proof::None | Proof::Header(_))
    }

    /// Adds the proof to `request`, and gives the secrets that it then carries.
    pub(super) async fn add_to(
        &self,
        request: &mut Request<Bytes>,
        #[cfg_attr(not(feature = "aws"), expect(unused_variables))] deadline: Deadline,
    ) -> Result<Secrets, Error> {
        match &self.proof {
            Proof::None => {}
            Proof::Header(value) => {
                drop(request.headers_mut().insert(AUTHORIZATION, value.clone()))
            }
            #[cfg(feature = "aws")]
            Proof::Aws(signer) => return signer.sign(request, deadline).await,
        }
        Ok(self.secrets.clone())
    }
}
