//! Where a meter's lines come from. Both ways block, so give them a thread.

use std::{
    fs::File,
    io::{self, Read},
    os::unix::fs::FileTypeExt,
    path::Path,
    time::Duration,
};

use super::Meter;
use crate::{adapter::Follower, log::Lines};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
const CHUNK_BYTES: usize = 64 << 10;

impl Meter {
    /// Counts the lines of a file or a pipe, to its end.
    pub fn read_to_end(&self, mut input: impl Read) -> io::Result<()> {
        let mut lines = Lines::default();
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            match input.read(&mut chunk) {
                Ok(0) => break,
                Ok(length) => lines.feed(&chunk[..length], |line| self.count(line)),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        lines.finish(|line| self.count(line));
        Ok(())
    }

    /// Follows a file or a named pipe. It waits for one that is missing, since a sidecar may start
    /// before its server has made the log.
    pub fn follow(&self, path: &Path) -> ! {
        let mut follower = Follower::new(path);
        loop {
            let has_more = match follower.poll(|line| self.count(line)) {
                Err(_) if path.metadata().is_ok_and(|about| about.file_type().is_fifo()) => {
                    self.set_log_up(true);
                    File::open(path).and_then(|pipe| self.read_to_end(pipe)).map(|()| false)
                }
                polled => polled,
            };
            let has_changed = self.set_log_up(has_more.is_ok());
            if has_changed && let Err(error) = &has_more {
                tracing::warn!("{}: {error}; waiting for it", path.display());
            }
            if !has_more.unwrap_or(false) {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
    }
}
