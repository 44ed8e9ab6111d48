//! Signature Version 4 for Amazon OpenSearch Service, from AWS's own crates.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use aws_config::{BehaviorVersion, Region, sts::AssumeRoleProvider};
use aws_credential_types::Credentials;
use aws_credential_types::provider::{ProvideCredentials, SharedCredentialsProvider};
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings};
use aws_sigv4::sign::v4::SigningParams;
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use bytes::Bytes;
use http::{Request, header::AUTHORIZATION};
use http_body_util::{BodyExt, Limited};
use tokio::sync::Mutex;

use super::{pool::Pool, reply::Deadline, secrets::Secrets, tls::TlsSettings};
use crate::Error;

const SERVICE: &str = "es";
/// Credentials are renewed this long before they expire.
const RENEWAL_MARGIN: Duration = Duration::from_secs(300);
/// The least time between two searches for credentials.
const RETRY_AFTER: Duration = Duration::from_secs(10);
const CREDENTIALS_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_CREDENTIALS_BYTES: usize = 1 << 20;

pub(super) struct Signer {
    region: String,
    source: Arc<Mutex<CredentialSource>>,
}

struct CredentialSource {
    region: Region,
    role_arn: Option<String>,
    provider: Option<SharedCredentialsProvider>,
    last: Option<Search>,
}

/// A search for credentials, and what it left.
struct Search {
    ended: Instant,
    found: Result<Credentials, Error>,
}

impl Signer {
    pub(super) fn new(region: &str, role_arn: Option<&str>) -> Result<Self, Error> {
        if region.is_empty() || !region.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            return Err(Error::Setup("the AWS region must be a name such as eu-west-1".to_owned()));
        }
        let source = CredentialSource {
            region: Region::new(region.to_owned()),
            role_arn: role_arn.map(String::from),
            provider: None,
            last: None,
        };
        Ok(Self { region: region.to_owned(), source: Arc::new(Mutex::new(source)) })
    }

    /// Signs `request`, and gives the secrets that it then carries.
    pub(super) async fn sign(
        &self,
        request: &mut Request<Bytes>,
        deadline: Deadline,
    ) -> Result<Secrets, Error> {
        let too_slow = || Error::Setup("no AWS credentials yet: their source is slow".to_owned());
        let mut source =
            deadline.bound(Arc::clone(&self.source).lock_owned()).await.map_err(|_| too_slow())?;
        // On a task of its own, so that a search that outlasts this request serves the next.
        let search = tokio::spawn(async move { source.credentials().await });
        let credentials = deadline.bound(search).await.ok().and_then(Result::ok);
        let credentials = credentials.ok_or_else(too_slow)??;

        let mut secrets = Secrets::default();
        secrets.add(credentials.session_token().unwrap_or_default());
        sign(request, credentials, &self.region, SERVICE, SystemTime::now())
            .map_err(|error| Error::Setup(format!("cannot sign the request for AWS: {error}")))?;
        let authorization = request.headers()[AUTHORIZATION].to_str().unwrap_or_default();
        secrets.add(authorization.rsplit('=').next().unwrap_or_default());
        Ok(secrets)
    }
}

fn sign(
    request: &mut Request<Bytes>,
    credentials: Credentials,
    region: &str,
    service: &str,
    time: SystemTime,
) -> Result<(), BoxError> {
    let identity = credentials.into();
    let parameters = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name(service)
        .time(time)
        .settings(SigningSettings::default())
        .build()?;
    // The host and the date are signed in any case. Proxies may rewrite the other headers.
    let signable = SignableRequest::new(
        request.method().as_str(),
        request.uri().to_string(),
        std::iter::empty(),
        SignableBody::Bytes(request.body()),
    )?;
    let (headers, _) = aws_sigv4::http_request::sign(signable, &parameters.into())?.into_parts();
    headers.apply_to_request_http1x(request);
    Ok(())
}

impl CredentialSource {
    async fn credentials(&mut self) -> Result<Credentials, Error> {
        let lasting = |time: Duration| {
            let held = self.last.as_ref()?.found.clone().ok()?;
            held.expiry().is_none_or(|expiry| expiry > SystemTime::now() + time).then_some(held)
        };
        if let Some(credentials) = lasting(RENEWAL_MARGIN) {
            return Ok(credentials);
        }
        if let Some(last) = self.last.as_ref().filter(|last| last.ended.elapsed() < RETRY_AFTER) {
            return last.found.clone();
        }
        let still_valid = lasting(RETRY_AFTER);
        let found = self.search().await.or_else(|error| still_valid.ok_or(error));
        self.last = Some(Search { ended: Instant::now(), found: found.clone() });
        found
    }

    async fn search(&mut self) -> Result<Credentials, Error> {
        let provider = match self.provider.clone() {
            Some(provider) => provider,
            None => self.new_provider().await,
        };
        let found = provider.provide_credentials().await;
        // A provider remembers the files that it has read, so one that fails is not kept.
        self.provider = found.is_ok().then_some(provider);
        found.map_err(|error| {
            let advice = match &self.role_arn {
                Some(role) => format!("cannot assume the AWS role {role}"),
                None => "found no usable AWS credentials".to_owned(),
            };
            Error::Setup(format!("{advice}: {}", crate::error::root_cause(&error)))
        })
    }

    async fn new_provider(&self) -> SharedCredentialsProvider {
        let config = aws_config::defaults(BehaviorVersion::latest())
            .region(self.region.clone())
            .http_client(http_client_fn(|settings, _| {
                let own_limit = settings.read_timeout().zip(settings.connect_timeout());
                let timeout =
                    own_limit.map_or(CREDENTIALS_TIMEOUT, |(read, connect)| read + connect);
                SharedHttpConnector::new(CredentialsClient { timeout })
            }))
            .load()
            .await;
        match &self.role_arn {
            Some(role) => {
                let role = AssumeRoleProvider::builder(role).session_name("leadsman");
                SharedCredentialsProvider::new(role.configure(&config).build().await)
            }
            None => config.credentials_provider().expect("the defaults include a provider"),
        }
    }
}

/// Carries the SDK's own requests, so that it needs no second TLS library.
#[derive(Debug)]
struct CredentialsClient {
    timeout: Duration,
}

impl HttpConnector for CredentialsClient {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let deadline = Deadline::after(self.timeout);
        HttpConnectorFuture::new(async move {
            let outcome = deadline.bound(exchange(request)).await;
            outcome
                .map_err(|late| ConnectorError::timeout(late.into()))?
                .map_err(ConnectorError::io)
        })
    }
}

async fn exchange(request: HttpRequest) -> Result<HttpResponse, BoxError> {
    let pool = Pool::new(&request.uri().parse()?, &TlsSettings::default())?;
    let request = request.try_into_http1x()?;
    let request = request.map(|body| Bytes::copy_from_slice(body.bytes().unwrap_or_default()));
    let (head, body) = pool.send(request).await?.into_parts();
    let body = Limited::new(body, MAX_CREDENTIALS_BYTES).collect().await?.to_bytes();
    Ok(HttpResponse::try_from(http::Response::from_parts(head, body.into()))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The inputs and signatures are from AWS's Signature Version 4 test suite.
    #[test]
    fn signatures_equal_the_published_ones() {
        const TOKEN: &str = "6e86291e8372ff2a2260956d9b8aae1d763fbf315fa00fa31553b73ebf194267";
        // 2015-08-30T12:36:00Z
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_440_938_160);
        for (method, target, token, signature) in [
            ("GET", "/", None, "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31"),
            ("POST", "/", None, "5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b"),
            (
                "GET",
                "/?Param2=value2&Param1=value1",
                None,
                "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500",
            ),
            (
                "GET",
                "/?%E1%88%B4=bar",
                None,
                "2cdec8eed098649ff3a119c94853b13c643bcf08f8b0a1d91e12c9027818dd04",
            ),
            (
                "GET",
                "/",
                Some(TOKEN),
                "07ec1639c89043aa0e3e2de82b96708f198cceab042d4a97044c66dd9f74e7f8",
            ),
        ] {
            let key = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY";
            let credentials =
                Credentials::new("AKIDEXAMPLE", key, token.map(String::from), None, "test");
            let uri = format!("https://example.amazonaws.com{target}");
            let mut request =
                Request::builder().method(method).uri(uri).body(Bytes::new()).unwrap();
            sign(&mut request, credentials, "us-east-1", "service", time).unwrap();
            let header = request.headers()[AUTHORIZATION].to_str().unwrap();
            assert!(header.ends_with(&format!("Signature={signature}")), "{target}: {header}");
        }
    }
}
