//! Errors in the command line, which quote the argument at fault.

use clap::error::{ContextKind, ContextValue};

/// The same error, without the login of any address that it quotes.
pub(crate) fn without_passwords(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand]
    {
        if let Some(ContextValue::String(argument)) = error.get(kind)
            && let Some(shown) = without_login(argument)
        {
            error.insert(kind, ContextValue::String(shown));
            // A tip would quote it again.
            error.remove(ContextKind::Suggested);
        }
    }
    error
}

/// Works on the text, since the address may be malformed. A query may hold a token.
fn without_login(argument: &str) -> Option<String> {
    let (scheme, rest) = argument.split_at(argument.find("://").map_or(0, |at| at + 3));
    let shown = match rest.rsplit_once('@') {
        Some((_, place)) if argument.contains(':') => format!("***@{place}"),
        _ if !scheme.is_empty() && rest.contains('?') => rest.to_owned(),
        _ => return None,
    };
    Some(format!("{scheme}{}", shown.split('?').next().unwrap_or_default()))
}
