//! A period and a window, a field a line: period, day, opening, closing, zone, and a time in
//! seconds.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use jiff::Timestamp;
use leadsman_control::{Period, Window};

/// The value, having checked that it reads back from its own text.
fn read<T: FromStr + Display + PartialEq + Debug>(text: &str) -> Option<T> {
    let value = text.parse::<T>().ok()?;
    assert_eq!(value.to_string().parse::<T>().ok().as_ref(), Some(&value));
    Some(value)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut lines = text.lines();
    let [period, day, from, to, zone, time] = [(); 6].map(|()| lines.next().unwrap_or_default());
    let time = time
        .parse()
        .ok()
        .and_then(|seconds| Timestamp::from_second(seconds).ok())
        .unwrap_or_default();

    if let Some(period) = read::<Period>(period) {
        assert!(period <= Period::MAX && period.before(time) <= time && time <= period.after(time));
    }
    let (Some(from), Some(to)) = (read(from), read(to)) else { return };
    let window =
        Window::new(read(day).into_iter().collect(), from, to, read(zone).unwrap_or_default());
    if let Some((opens, closes)) = window.current_or_next(time) {
        assert!(opens < closes && time < closes);
        assert_eq!(window.contains(time), opens <= time);
    }
});
