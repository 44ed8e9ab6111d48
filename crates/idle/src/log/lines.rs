/// The longest line that is read. Servers refuse requests far shorter than this.
pub const MAX_LINE_BYTES: usize = 128 * 1024;

/// One line of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// Its text, without a container runtime's prefix.
    Text(&'a str),
    /// It was longer than [`MAX_LINE_BYTES`], and was not kept.
    TooLong,
}

/// Cuts a stream of bytes into lines in bounded memory, and joins those that a container runtime
/// split.
///
/// Blank lines are dropped, and bytes that are not UTF-8 are replaced.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    unfinished: Piece,
    /// The fragments so far of standard output and of standard error, which a runtime interleaves.
    fragments: [Piece; 2],
}

#[derive(Clone, Debug, Default)]
struct Piece {
    bytes: Vec<u8>,
    too_long: bool,
}

impl Piece {
    fn add(&mut self, bytes: &[u8]) {
        self.too_long |= self.bytes.len() + bytes.len() > MAX_LINE_BYTES;
        if !self.too_long {
            self.bytes.extend_from_slice(bytes);
        }
    }

    fn hand_over(&mut self, each: &mut impl FnMut(Line<'_>)) {
        if self.too_long {
            each(Line::TooLong);
        } else if !self.bytes.trim_ascii().is_empty() {
            each(Line::Text(&String::from_utf8_lossy(&self.bytes)));
        }
        self.bytes.clear();
        self.too_long = false;
    }
}

impl Lines {
    /// Calls `each` with every line that these bytes complete.
    pub fn feed(&mut self, bytes: &[u8], mut each: impl FnMut(Line<'_>)) {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            self.unfinished.add(&bytes[start..end]);
            self.end_line(&mut each);
            start = end + 1;
        }
        self.unfinished.add(&bytes[start..]);
    }

    /// Ends the stream: what is left counts as a line.
    pub fn finish(&mut self, mut each: impl FnMut(Line<'_>)) {
        self.end_line(&mut each);
        self.fragments.iter_mut().for_each(|fragments| fragments.hand_over(&mut each));
    }

    fn end_line(&mut self, each: &mut impl FnMut(Line<'_>)) {
        match runtime_record(&self.unfinished.bytes) {
            Some((stream, is_last, text)) if !self.unfinished.too_long => {
                self.fragments[stream].add(text);
                if is_last {
                    self.fragments[stream].hand_over(each);
                }
                self.unfinished.bytes.clear();
            }
            _ => self.unfinished.hand_over(each),
        }
    }
}

/// `time stdout|stderr F|P text`, as containerd and CRI-O write it.
fn runtime_record(line: &[u8]) -> Option<(usize, bool, &[u8])> {
    let mut words = line.splitn(4, |&byte| byte == b' ').skip(1);
    let name = words.next()?;
    let stream = [b"stdout", b"stderr"].iter().position(|stream| *stream == name)?;
    let is_last = match words.next()? {
        b"F" => true,
        b"P" => false,
        _ => return None,
    };
    Some((stream, is_last, words.next().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(bytes: &[u8], chunk: usize) -> Vec<String> {
        let mut lines = Lines::default();
        let mut found = Vec::new();
        let mut keep = |line: Line<'_>| {
            found.push(match line {
                Line::Text(text) => text.to_owned(),
                Line::TooLong => "too long".to_owned(),
            });
        };
        bytes.chunks(chunk).for_each(|chunk| lines.feed(chunk, &mut keep));
        lines.finish(keep);
        found
    }

    #[test]
    fn where_the_reads_end_makes_no_difference() {
        let log = b"one\r\r\nT stdout P tw\r\nT stderr F oops\rT stdout F o\nthr\xffe";
        for chunk in 1..log.len() {
            assert_eq!(lines_of(log, chunk), ["one", "oops", "two", "thr\u{fffd}e"]);
        }
    }

    #[test]
    fn an_enormous_line_costs_only_itself() {
        let whole = "x".repeat(3 * MAX_LINE_BYTES);
        let split = format!("T stdout P {}\n", "x".repeat(16_384)).repeat(20);
        let log = format!("{whole}\na\n{split}T stdout F x\nb\n");
        assert_eq!(lines_of(log.as_bytes(), 4096), ["too long", "a", "too long", "b"]);
    }
}
