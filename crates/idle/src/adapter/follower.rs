use std::{
    fs::{self, File},
    io,
    os::unix::fs::{FileExt, MetadataExt},
    path::PathBuf,
};

use crate::log::{Line, Lines};

const CHUNK_BYTES: usize = 64 << 10;
/// How much of a file that is already there is read.
const BACKLOG_BYTES: u64 = 64 << 20;
const FINGERPRINT_BYTES: usize = 256;

/// Follows a log file through rotation and truncation, in constant memory. It starts at most 64 MiB
/// from the end.
#[derive(Debug)]
pub struct Follower {
    path: PathBuf,
    open: Option<Open>,
    lines: Lines,
    chunk: Vec<u8>,
}

#[derive(Debug)]
struct Open {
    file: File,
    position: u64,
    /// The bytes before `position`. If they change, the file was truncated, even if it has grown
    /// again since.
    fingerprint: Vec<u8>,
}

impl Follower {
    /// Opens nothing yet, so the file need not exist.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), open: None, lines: Lines::default(), chunk: vec![0; CHUNK_BYTES] }
    }

    /// Gives `each` the lines of the next chunk, and says whether there may be more at once. After
    /// an error, such as a missing file, it can be called again.
    pub fn poll(&mut self, mut each: impl FnMut(Line<'_>)) -> io::Result<bool> {
        let open = match self.open.take() {
            Some(open) => open,
            None => self.open_path()?,
        };
        let open = self.open.insert(open);
        if !open.is_intact()? {
            (open.position, open.fingerprint) = (0, Vec::new());
            self.lines.finish(&mut each);
        }
        let length = open.file.read_at(&mut self.chunk, open.position)?;
        if length > 0 {
            self.lines.feed(&self.chunk[..length], each);
            open.position += length as u64;
            open.fingerprint =
                self.chunk[length.saturating_sub(FINGERPRINT_BYTES)..length].to_vec();
            return Ok(true);
        }
        // A server writes to the renamed file until it is told to reopen, so an empty successor
        // proves nothing.
        let ours = open.file.metadata()?;
        let named = fs::metadata(&self.path)?;
        let replaced = (ours.dev(), ours.ino()) != (named.dev(), named.ino()) && named.len() > 0;
        if replaced && ours.len() <= open.position {
            self.open = None;
            self.lines.finish(each);
        }
        Ok(replaced)
    }

    fn open_path(&self) -> io::Result<Open> {
        // Opening a pipe would block.
        let about = fs::metadata(&self.path)?;
        if !about.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let position = about.len().saturating_sub(BACKLOG_BYTES);
        Ok(Open { file: File::open(&self.path)?, position, fingerprint: Vec::new() })
    }
}

impl Open {
    fn is_intact(&self) -> io::Result<bool> {
        let mut found = vec![0; self.fingerprint.len()];
        let length =
            self.file.read_at(&mut found, self.position - self.fingerprint.len() as u64)?;
        Ok(found[..length] == self.fingerprint)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn no_line_is_lost_or_read_twice_across_rotation_and_truncation() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("access.log");
        let rotated = folder.path().join("access.log.1");
        let mut follower = Follower::new(&path);
        assert!(follower.poll(|_| {}).is_err());
        let mut new_lines = || {
            let mut found = String::new();
            while follower.poll(|line| found += &format!("{line:?}")).unwrap() {}
            found.replace("Text(\"", "").replace("\")", ";")
        };

        let mut first = File::create(&path).unwrap();
        first.write_all(b"one\ntw").unwrap();
        assert_eq!(new_lines(), "one;");
        fs::rename(&path, &rotated).unwrap();
        File::create(&path).unwrap();
        assert_eq!(new_lines(), "");
        first.write_all(b"o\n").unwrap();
        fs::write(&path, "three\n").unwrap();
        assert_eq!(new_lines(), "two;three;");
        fs::write(&path, "a longer fourth\n").unwrap();
        assert_eq!(new_lines(), "a longer fourth;");
        fs::write(&path, "5\n").unwrap();
        assert_eq!(new_lines(), "5;");
    }
}
