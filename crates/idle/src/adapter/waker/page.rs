//! The holding page.

use hyper::{
    StatusCode,
    header::{CONTENT_SECURITY_POLICY, HeaderValue, REFRESH},
};

use super::{
    readiness::Readiness,
    reply::{self, RETRY_SECONDS, Reply},
    template::{InvalidTemplate, Template},
};

const BUILT_IN: &str = include_str!("page.html");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; \
                      connect-src 'self'; img-src data:";
const SLOW_REFRESH_SECONDS: u16 = 30;
const MAX_HOST_CHARS: usize = 253;

/// The page that a browser gets while its application starts.
///
/// A template is HTML in which `{{heading}}`, `{{message}}`, `{{state}}` (`starting`, `ready` or
/// `failed`), `{{step}}` (1 to 4), `{{host}}` and `{{refresh}}` (seconds) are replaced, as text. It
/// is sent with a `Refresh` header, so it needs no script to reload.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Page {
    template: Template,
    built_in: bool,
}

/// How far a start has come, in words for a visitor.
pub(super) struct Progress {
    state: &'static str,
    step: u8,
    heading: &'static str,
    message: std::borrow::Cow<'static, str>,
}

impl Page {
    /// Reads a template. Braces around anything but one word are left as they are, as scripts and
    /// styles need.
    pub fn from_template(template: &str) -> Result<Self, InvalidTemplate> {
        Ok(Self { template: Template::parse(template)?, built_in: false })
    }

    pub(super) fn reply(&self, progress: &Progress, host: &str) -> Reply {
        let mut reply = reply::own(
            StatusCode::SERVICE_UNAVAILABLE,
            "text/html; charset=utf-8",
            self.html(progress, host),
        );
        match self.built_in {
            true => reply
                .headers_mut()
                .insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY)),
            false => reply.headers_mut().insert(REFRESH, progress.refresh_seconds().into()),
        };
        reply
    }

    fn html(&self, progress: &Progress, host: &str) -> String {
        // Only what a host name can hold, so that it is harmless wherever a template puts it.
        let is_host = host.len() <= MAX_HOST_CHARS
            && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:[]".contains(c));
        let [step, refresh] = [progress.step.into(), progress.refresh_seconds()]
            .map(|number: u16| number.to_string());
        let values = [
            progress.heading,
            &progress.message,
            progress.state,
            &step,
            if is_host { host } else { "" },
            &refresh,
        ];
        self.template.fill(values)
    }
}

impl Default for Page {
    fn default() -> Self {
        Self {
            built_in: true,
            ..Self::from_template(BUILT_IN).expect("the built-in page is a valid template")
        }
    }
}

impl Progress {
    pub(super) const READY: Self = Self::new("ready", 4, "Ready", "Taking you there now.");
    pub(super) const UNAVAILABLE: Self = Self::new(
        "failed",
        0,
        "This application is not available",
        "Please try again later. This page checks again by itself.",
    );
    const STARTING: Self = Self::new(
        "starting",
        1,
        "Starting the application",
        "It was paused while nobody was using it. Your page will open by itself in a moment.",
    );

    const fn new(
        state: &'static str,
        step: u8,
        heading: &'static str,
        message: &'static str,
    ) -> Self {
        Self { state, step, heading, message: std::borrow::Cow::Borrowed(message) }
    }

    pub(super) fn of(readiness: &Readiness) -> Self {
        match *readiness {
            Readiness::Unknown | Readiness::Asleep => Self::STARTING,
            Readiness::Ready(_) => Self::READY,
            Readiness::Off => Self::UNAVAILABLE,
            Readiness::Starting { placed, trouble, overdue } => {
                let usual = Self { step: if placed { 3 } else { 2 }, ..Self::STARTING };
                let cause = trouble.map_or_else(
                    || "it has not become ready".to_owned(),
                    |trouble| trouble.to_string(),
                );
                if overdue {
                    let message = format!(
                        "It was asked to start, but {cause}. This page opens it if that changes."
                    );
                    Self {
                        state: "failed",
                        heading: "The application could not start",
                        message: message.into(),
                        ..usual
                    }
                } else if trouble.is_some() {
                    Self {
                        message: format!(
                            "This is taking longer than usual: {cause}. Still trying."
                        )
                        .into(),
                        ..usual
                    }
                } else {
                    usual
                }
            }
        }
    }

    pub(super) fn as_json(&self) -> Reply {
        let Self { state, step, heading, message } = self;
        let refresh = self.refresh_seconds();
        let body = serde_json::json!({
            "state": state, "step": step, "heading": heading, "message": message,
            "refresh": refresh,
        });
        reply::own(StatusCode::OK, "application/json", body.to_string())
    }

    fn refresh_seconds(&self) -> u16 {
        if self.state == "failed" { SLOW_REFRESH_SECONDS } else { RETRY_SECONDS }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Trouble;

    #[test]
    fn a_template_gets_its_values_and_keeps_its_other_braces() {
        let page = Page::from_template(
            "\u{feff}<p class={{state}}>{{ host }}: {{message}}</p>f(){{x()}}{{",
        )
        .unwrap();
        let failed =
            Readiness::Starting { placed: true, trouble: Some(Trouble::Image), overdue: true };
        assert_eq!(
            page.html(&Progress::of(&failed), "a.test:80"),
            "<p class=failed>a.test:80: It was asked to start, but its software could not be \
             downloaded. This page opens it if that changes.</p>f(){{x()}}{{"
        );
    }

    #[test]
    fn a_misspelt_field_is_named_with_its_line() {
        let error = Page::from_template("<h1>\n{{headnig}}").unwrap_err().to_string();
        assert!(error.starts_with("line 2: `{{headnig}}` is none of heading,"), "{error}");
    }

    #[test]
    fn a_host_that_is_no_host_is_left_out() {
        let html = |host| Page::default().html(&Progress::STARTING, host);
        assert_eq!(html("<b>bold</b>"), html(""));
        assert!(html("a.test").contains("a.test"));
    }
}
