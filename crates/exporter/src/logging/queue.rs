//! Keeps a log pipe that nobody reads from blocking the process.
//!
//! `tracing-appender` is not used, because on a full pipe it blocks at exit to say that it is full.

use std::{
    io::{self, Write},
    sync::{
        atomic::{AtomicU64, Ordering},
        mpsc::{self, SyncSender},
    },
    time::Duration,
};

const MOST_WAITING_LINES: usize = 4096;
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

static DROPPED_LINES: AtomicU64 = AtomicU64::new(0);

pub(crate) fn dropped_lines() -> u64 {
    DROPPED_LINES.load(Ordering::Relaxed)
}

/// Takes one line with each write, for a thread of its own to pass on.
#[derive(Clone)]
pub(crate) struct LogQueue(SyncSender<Message>);

enum Message {
    Line(Vec<u8>),
    /// Dropped when all before it is written.
    Flush(mpsc::Sender<()>),
}

impl LogQueue {
    pub(super) fn to(mut stream: impl Write + Send + 'static) -> Self {
        let (sender, messages) = mpsc::sync_channel(MOST_WAITING_LINES);
        std::thread::spawn(move || {
            for message in messages {
                match message {
                    Message::Line(line) if stream.write_all(&line).is_ok() => {}
                    Message::Line(_) => _ = DROPPED_LINES.fetch_add(1, Ordering::Relaxed),
                    Message::Flush(waiter) => drop(waiter),
                }
            }
        });
        Self(sender)
    }

    /// Waits, for up to a second, until the lines so far are written.
    pub(crate) fn drain(&self) {
        let (waiter, written) = mpsc::channel();
        drop(self.0.try_send(Message::Flush(waiter)));
        _ = written.recv_timeout(FLUSH_PATIENCE);
    }
}

impl Write for LogQueue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.0.try_send(Message::Line(line.to_vec())).is_err() {
            DROPPED_LINES.fetch_add(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_for_a_full_pipe_are_dropped_and_counted() {
        let (_unread, pipe) = io::pipe().unwrap();
        let mut queue = LogQueue::to(pipe);
        let line = [b'x'; 1024];
        (0..2 * MOST_WAITING_LINES).for_each(|_| queue.write_all(&line).unwrap());
        queue.drain();
        assert!(dropped_lines() > 3000, "{}", dropped_lines());
    }
}
