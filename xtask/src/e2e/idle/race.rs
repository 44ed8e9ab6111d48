//! Requests that come just as an application is put to sleep.

use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::site::{App, KEEP_AWAKE, Site};
use crate::harness::step;

const BURST: u32 = 20;
const BETWEEN_REQUESTS: Duration = Duration::from_millis(100);

/// The sleep is written three to four seconds after the route.
pub(super) fn run(site: &Site, app: &App) -> Result<()> {
    for (round, after_route) in [Some(1000), Some(3400), None].into_iter().enumerate() {
        app.annotate(KEEP_AWAKE, Some("true"))?;
        app.wait_ready(1)?;
        as_soon_as(|| Ok(app.route()?.is_none()))?;
        app.annotate(KEEP_AWAKE, None)?;
        as_soon_as(|| Ok(app.route()?.is_some()))?;
        match after_route {
            Some(milliseconds) => sleep(Duration::from_millis(milliseconds)),
            None => as_soon_as(|| Ok(app.size()? == 0))?,
        }
        let prefix = format!("/race/{round}/");
        thread::scope(|scope| {
            let send = |number| {
                let request = app.request("POST", &format!("{prefix}{number}")).body("x");
                let sent = scope.spawn(|| app.expect_answer(request));
                sleep(BETWEEN_REQUESTS);
                sent
            };
            let requests: Vec<_> = (0..BURST).map(send).collect();
            requests
                .into_iter()
                .try_for_each(|request| request.join().expect("a request does not panic"))
        })?;
        ensure!(site.origin.seen(&prefix).len() == BURST as usize, "a request arrived twice");
        step(format!(
            "no request is lost in race {round}, after {} writes in all",
            site.writes_to(app)?
        ));
    }
    Ok(())
}

fn as_soon_as(mut condition: impl FnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !condition()? {
        ensure!(began.elapsed().as_secs() < 180, "the application does not go to sleep");
        sleep(Duration::from_millis(100));
    }
    Ok(())
}
