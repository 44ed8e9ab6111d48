//! Access logs, and the idle job's two small parsers: its annotation and the holding page's
//! template.
#![no_main]

#[path = "../../crates/idle/src/adapter/waker/template.rs"]
mod template;

use leadsman_idle::{
    KeepAwake, Record,
    log::{Format, Line, Lines, Noise, Tally, Traffic},
};

fn tally(log: &[u8], chunk: usize) -> Tally {
    let format = Format::default();
let noise = Noise::default();
    let mut lines = Lines::default();
let mut tally = Tally::default();
let mut traffic = Traffic::default();
    let mut each = |line: Line<'_>| {
        tally.count(line, &format, &noise);
        if let Line::Text(text) = line
            && let Some(entry) = format.read(text)
        {
            traffic.record(&entry, &noise, jiff::Timestamp::MAX);
        }
    };
    log.chunks(chunk).for_each(|chunk| lines.feed(chunk, &mut each));
    lines.finish(each);
    tally
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let whole = tally(bytes, usize::MAX);
    assert_eq!(whole, tally(bytes, 7));
    assert_eq!(whole.lines, whole.hits + whole.noise + whole.unreadable);

    let Ok(text) = std::str::from_utf8(bytes) else { return };
    KeepAwake::decode(text);
    if let Ok(record) = Record::decode(text) {
        assert_eq!(Record::decode(&record.encode()), Ok(record));
    }
    if let Ok(template) = template::Template::parse(text) {
        assert!(template.fill([""; 6]).len() <= text.len());
    }
});
