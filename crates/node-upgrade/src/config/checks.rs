use leadsman_control::Problem;

/// The problems among checks that are each a verdict, a key and a message.
pub(super) fn failed<'a>(
    checks: impl IntoIterator<Item = (bool, &'a str, &'a str)>,
) -> Vec<Problem> {
    checks
        .into_iter()
        .filter(|(wrong, ..)| *wrong)
        .map(|(_, path, message)| Problem::new(path, message))
        .collect()
}
