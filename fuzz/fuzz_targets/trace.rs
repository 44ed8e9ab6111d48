//! Load traces as CSV.
#![no_main]

use leadsman_es_scaling::backtest::{CsvFormat, Trace};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let trace = match Trace::from_csv(text, &CsvFormat::default()) {
        Ok(trace) => trace,
        Err(error) => {
            let lines = text.split(['\n', '\r']).count() as u64;
            assert!(error.line.is_none_or(|line| (1..=lines).contains(&line)));
            assert!(!error.message.contains(char::is_control));
            return;
        }
    };
    assert!(trace.points().is_sorted_by(|a, b| a.0 < b.0));
    assert!(trace.points().iter().all(|(_, load)| load.is_finite() && *load >= 0.0));
    assert!(trace.gaps().len() < trace.points().len());

    let clean: String =
        trace.points().iter().map(|(time, load)| format!("{time},{load:e}\n")).collect();
    assert_eq!(Trace::from_csv(&clean, &CsvFormat::default()).unwrap().points(), trace.points());
});
