use leadsman_control::Period;

/// Seconds since the last request, as a source gives them. A negative number, which clocks that
/// differ can give, counts as zero. Infinity is no age, and nor is a number so large that it must
/// be a timestamp.
pub(super) fn age(seconds: f64) -> Option<Period> {
    (seconds.is_finite() && seconds < Period::MAX.as_secs() as f64)
        .then(|| Period::seconds(seconds as u64))
}
