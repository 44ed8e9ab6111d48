//! `--web.config.file`: TLS, client certificates and passwords for those who ask this process.

mod file;
mod passwords;
#[cfg(test)]
mod tests;
mod tls;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use http::header::WWW_AUTHENTICATE;
use http::{HeaderMap, StatusCode};

use self::file::{File, RateLimit, TlsSection};
use self::passwords::Passwords;
use self::tls::{Pems, Tls};
use crate::{failure::Failure, output, yaml};

const REREAD_AFTER: Duration = Duration::from_secs(1);
/// A kubelet has no password, and these tell nothing.
const PROBES: &[&str] = &["/healthz", "/readyz"];

/// The file, which is read again as it is used.
pub(super) struct WebConfig {
    path: PathBuf,
    latest: Mutex<Latest>,
}

struct Latest {
    read_at: Instant,
    settings: Arc<Settings>,
    /// Why a newer file is not in force.
    error: Option<Failure>,
}

pub(super) struct Settings {
    text: String,
    pems: Option<Pems>,
    pub(super) tls: Option<Tls>,
    passwords: Passwords,
    headers: HeaderMap,
    rate_limit: Option<DefaultDirectRateLimiter>,
}

impl WebConfig {
    pub(super) fn open(path: &Path) -> Result<Self, Failure> {
        let settings = Settings::read(path, None)?;
        let latest = Latest { read_at: Instant::now(), settings, error: None };
        Ok(Self { path: path.to_owned(), latest: Mutex::new(latest) })
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        if latest.read_at.elapsed() >= REREAD_AFTER {
            latest.reread(&self.path);
        }
        Arc::clone(&latest.settings)
    }
}

impl Latest {
    fn reread(&mut self, path: &Path) {
        self.read_at = Instant::now();
        let read = Settings::read(path, Some(&self.settings));
        let error = read.map(|settings| self.settings = settings).err();
        if let Some(failure) = error.as_ref().filter(|_| error != self.error) {
            let error = failure.message();
            tracing::error!(error, "cannot use the changed web configuration, so the last stays");
        }
        self.error = error;
    }
}

impl Settings {
    fn read(path: &Path, in_force: Option<&Arc<Self>>) -> Result<Arc<Self>, Failure> {
        let invalid = |cause: String| Failure::invalid(format!("{}: {cause}", path.display()));
        let text = output::read_text(path, yaml::MAX_FILE_BYTES)?;
        let file = yaml::parse(&text, File::problems).map_err(|it| yaml::invalid(path, &it))?;
        let headers = file.headers().unwrap_or_default();
        let section = file.tls_server_config.filter(TlsSection::is_enabled);
        let folder = path.parent().unwrap_or(path);
        let pems = section.as_ref().map(|section| Pems::read(section, folder));
        let pems = pems.transpose().map_err(invalid)?;
        let passwords = Passwords::new(file.basic_auth_users.unwrap_or_default());
        if let Some(old) = in_force {
            if old.text == text && old.pems == pems {
                return Ok(Arc::clone(old));
            }
            // A file that is being rewritten is empty or cut short for a moment.
            if old.tls.is_some() != section.is_some()
                || (old.passwords.are_required() && !passwords.are_required())
            {
                let cause = "it takes a restart to switch TLS on or off, or passwords off";
                return Err(invalid(cause.to_owned()));
            }
        }
        let tls = section.zip(pems.as_ref()).map(|(section, pems)| Tls::new(&section, pems));
        let tls = tls.transpose().map_err(invalid)?;
        let rate_limit = file.rate_limit.and_then(limiter);
        Ok(Arc::new(Self { text, pems, tls, passwords, headers, rate_limit }))
    }

    async fn refusal(&self, headers: &HeaderMap) -> Option<Response> {
        if self.rate_limit.as_ref().is_some_and(|limit| limit.check().is_err()) {
            return Some((StatusCode::TOO_MANY_REQUESTS, "Too Many Requests\n").into_response());
        }
        let challenge = [(WWW_AUTHENTICATE, "Basic realm=\"leadsman\", charset=\"UTF-8\"")];
        (!self.passwords.admit(headers).await)
            .then(|| (StatusCode::UNAUTHORIZED, challenge, "Unauthorized\n").into_response())
    }
}

fn limiter(limit: RateLimit) -> Option<DefaultDirectRateLimiter> {
    let quota = Quota::with_period(limit.interval?.duration())?;
    Some(RateLimiter::direct(quota.allow_burst(NonZeroU32::new(limit.burst)?)))
}

/// Stands before every route.
pub(super) async fn guard(
    State(config): State<Arc<WebConfig>>,
    request: Request,
    next: Next,
) -> Response {
    let settings = config.settings();
    let mut refusal = None;
    if !PROBES.contains(&request.uri().path()) {
        refusal = settings.refusal(request.headers()).await;
    }
    let mut response = match refusal {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    // Appended, so that a page keeps its own Content-Security-Policy as well.
    for (name, value) in &settings.headers {
        response.headers_mut().append(name, value.clone());
    }
    response
}
