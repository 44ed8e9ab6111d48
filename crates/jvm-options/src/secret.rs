//! Hides what looks like a credential.

const MASK: &str = "***";
const TELLING_WORDS: [&str; 7] =
    ["passw", "passphrase", "pwd", "secret", "token", "credential", "authorization"];
const TELLING_ENDINGS: [&str; 7] =
    ["key", "pass", "auth", "headers", "dsn", ".pin", "connectionstring"];

/// `text` without the user part of any URL, and cut short at the first value with a telling name.
pub(crate) fn masked(text: &str) -> String {
    let mut shown = String::new();
    for piece in text.split_inclusive('=') {
        shown.push_str(piece);
        if piece.strip_suffix('=').is_some_and(ends_in_telling_name) {
            shown.push_str(MASK);
            break;
        }
    }
    match shown.find("://").zip(shown.rfind('@')) {
        Some((scheme, at)) if scheme < at => {
            format!("{}://{MASK}{}", &shown[..scheme], &shown[at..])
        }
        _ => shown,
    }
}

fn ends_in_telling_name(text: &str) -> bool {
    let mut names =
        text.trim_end().rsplit(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    let name = names.next().unwrap_or_default().to_ascii_lowercase();
    TELLING_WORDS.iter().any(|word| name.contains(word))
        || TELLING_ENDINGS.iter().any(|end| name.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_hidden_wherever_they_stand() {
        for (text, expected) in [
            ("-Djavax.net.ssl.keyStorePassword=a=b c", "-Djavax.net.ssl.keyStorePassword=***"),
            (" 17:-Daws.accessKey = AKIA", " 17:-Daws.accessKey =***"),
            (
                "-javaagent:apm.jar=service=es,secret_token=t",
                "-javaagent:apm.jar=service=es,secret_token=***",
            ),
            ("-Dproxy=http://ada:p@ss@proxy:3128", "-Dproxy=http://***@proxy:3128"),
            ("-Dio.netty.noKeySetOptimization=true", "-Dio.netty.noKeySetOptimization=true"),
        ] {
            assert_eq!(masked(text), expected);
        }
    }
}
