//! An open page in Chromium, driven through the DevTools protocol.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::wait_until;

/// The browser ends with it.
pub struct Tab {
    browser: Child,
    replies: BufReader<ChildStdout>,
    session: Option<String>,
    calls: u64,
}

impl Tab {
    pub(super) fn open(chromium: &mut Command, url: &str) -> Result<Self> {
        let mut browser = chromium.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(browser.stdout.take().context("no pipe")?);
        let mut tab = Self { browser, replies, session: None, calls: 0 };
        let target = tab.call("Target.createTarget", json!({"url": url}))?["targetId"].take();
        let attached =
            tab.call("Target.attachToTarget", json!({"targetId": target, "flatten": true}))?;
        tab.session = attached["sessionId"].as_str().map(str::to_owned);
        tab.wait_until(
            "the page has loaded",
            "location.href != 'about:blank' && document.readyState == 'complete'",
        )?;
        Ok(tab)
    }

    /// The value of a JavaScript expression.
    pub fn eval(&mut self, expression: &str) -> Result<Value> {
        let mut reply = self
            .call("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}))?;
        ensure!(
            reply["exceptionDetails"].is_null(),
            "{expression}: {}",
            reply["result"]["description"]
        );
        Ok(reply["result"]["value"].take())
    }

    /// Waits until a JavaScript expression is true.
    pub fn wait_until(&mut self, what: &str, expression: &str) -> Result<()> {
        wait_until(what, 120, || Ok(self.eval(expression)? == true))
    }

    /// Calls a method of the protocol, and gives its result.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": params});
        if let Some(session) = &self.session {
            call["sessionId"] = json!(session);
        }
        self.browser
            .stdin
            .as_mut()
            .context("no pipe")?
            .write_all(format!("{call}\0").as_bytes())?;
        for message in (&mut self.replies).split(0) {
            let mut message: Value = serde_json::from_slice(&message?)?;
            if message["id"] == self.calls {
                ensure!(message["error"].is_null(), "{method}: {}", message["error"]);
                return Ok(message["result"].take());
            }
        }
        anyhow::bail!("Chromium ended during {method}")
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        // It leaves when its pipe closes, which `wait` does first.
        let _ = self.browser.wait();
    }
}
