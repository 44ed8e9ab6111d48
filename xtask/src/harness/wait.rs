//! Waiting on conditions, and saying where a scenario is.

use std::fmt::Display;
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

const POLL: Duration = Duration::from_millis(400);

/// Prints a line of progress, with the seconds since the first.
pub fn step(what: impl Display) {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    println!("{:>4}s {what}", START.elapsed().as_secs());
}

/// Tries until it gets `Ok`. At the deadline the last error is the reason, so `ensure!` with the
/// values in it.
pub fn wait_for<T>(what: &str, seconds: u64, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    loop {
        match attempt() {
            Ok(value) => {
                step(what);
                return Ok(value);
            }
            Err(error) if Instant::now() > deadline => {
                bail!("waited {seconds} s for: {what}: {error:#}")
            }
            Err(_) => sleep(POLL),
        }
    }
}

/// Waits until a condition is true. An error counts as "not yet".
pub fn wait_until(
    what: &str,
    seconds: u64,
    mut condition: impl FnMut() -> Result<bool>,
) -> Result<()> {
    wait_for(what, seconds, || condition()?.then_some(()).context("it is still false"))
}

/// Fails unless a condition stays true for this long.
pub fn holds_for(
    what: &str,
    seconds: u64,
    mut condition: impl FnMut() -> Result<bool>,
) -> Result<()> {
    let start = Instant::now();
    while start.elapsed().as_secs() < seconds {
        ensure!(
            condition().context(what.to_owned())?,
            "no longer true after {:.1?}: {what}",
            start.elapsed()
        );
        sleep(POLL);
    }
    step(what);
    Ok(())
}
