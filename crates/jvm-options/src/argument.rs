//! One argument of `java`, taken apart.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Argument<'a> {
    /// `-XX:+Name`, `-XX:-Name` or `-XX:Name=value`, or a mixture of these that the JVM will
    /// refuse.
    Flag { name: &'a str, sign: Option<bool>, value: Option<&'a str> },
    /// `-Xmx`, `-Xms`, `-Xmn` or `-Xss`, which are short for the flag `flag`.
    Size { option: &'a str, flag: &'static str, value: &'a str },
    /// `-Dname=value`.
    Property { name: &'a str, value: &'a str },
    /// Anything else.
    Other(&'a str),
}

/// The options with a size, and the flags that they set.
pub(crate) const SIZE_OPTIONS: [(&str, &str); 4] = [
    ("-Xmx", "MaxHeapSize"),
    ("-Xms", "InitialHeapSize"),
    ("-Xmn", "NewSize"),
    ("-Xss", "ThreadStackSize"),
];

impl<'a> Argument<'a> {
    pub(crate) fn parse(text: &'a str) -> Self {
        if let Some(flag) = text.strip_prefix("-XX:").filter(|_| !names_more_options(text)) {
            let sign = [('+', true), ('-', false)]
                .into_iter()
                .find(|(c, _)| flag.starts_with(*c))
                .map(|(_, on)| on);
            let flag = &flag[usize::from(sign.is_some())..];
            return match flag.split_once('=') {
                Some((name, value)) => Self::Flag {
                    name: name.strip_suffix(':').unwrap_or(name),
                    sign,
                    value: Some(value),
                },
                None => Self::Flag { name: flag, sign, value: None },
            };
        }
        if let Some(property) = text.strip_prefix("-D") {
            let (name, value) = property.split_once('=').unwrap_or((property, ""));
            return Self::Property { name, value };
        }
        let size =
            |(option, flag)| Some(Self::Size { option, flag, value: text.strip_prefix(option)? });
        SIZE_OPTIONS.into_iter().find_map(size).unwrap_or(Self::Other(text))
    }

    /// What the argument sets, if a later one that sets the same replaces it. Agents, `-Xlog` and
    /// the like add up.
    pub(crate) fn setting(self) -> Option<Setting<'a>> {
        match self {
            Self::Flag { name, .. } => {
                (!crate::table::accumulates(name)).then_some(Setting::Flag(name))
            }
            Self::Size { flag, .. } => Some(Setting::Flag(flag)),
            Self::Property { name, .. } => Some(Setting::Property(name)),
            Self::Other(text) => ["-Xshare:", "-Xloggc:", "-Xverify:"]
                .into_iter()
                .find(|start| text.starts_with(start))
                .map(Setting::Other),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Setting<'a> {
    Flag(&'a str),
    Property(&'a str),
    Other(&'a str),
}

/// Whether the JVM would read further options from a file that this argument names.
pub(crate) fn names_more_options(text: &str) -> bool {
    ["-XX:Flags=", "-XX:VMOptionsFile=", "@"].iter().any(|start| text.starts_with(start))
}

/// What `java` makes of an option whose value is the next argument: the start of the same option in
/// one word.
pub(crate) fn joined_form(text: &str) -> Option<String> {
    match text {
        "-cp" | "-classpath" => Some("-Djava.class.path=".into()),
        "-p" => Some("--module-path=".into()),
        "--add-exports"
        | "--add-modules"
        | "--add-opens"
        | "--add-reads"
        | "--class-path"
        | "--enable-native-access"
        | "--limit-modules"
        | "--module-path"
        | "--patch-module"
        | "--upgrade-module-path" => Some(format!("{text}=")),
        _ => None,
    }
}

/// One argument as the JVM gets it, and the place in the option list that it came from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) at: usize,
}

/// Whether a shell script stands between the launcher and `java`, and splits options at blanks.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Splitting {
    None,
    Shell,
}

pub(crate) fn words<'a>(
    options: impl IntoIterator<Item = &'a str>,
    splitting: Splitting,
) -> Vec<Word> {
    let mut words: Vec<Word> = Vec::new();
    for (at, option) in options.into_iter().enumerate() {
        let pieces =
            option.split(|c| splitting == Splitting::Shell && matches!(c, ' ' | '\t' | '\n'));
        for piece in pieces.filter(|piece| !piece.is_empty()) {
            let open = words.last_mut().filter(|_| !piece.starts_with('-'));
            match open.and_then(|word| Some((joined_form(&word.text)?, word))) {
                Some((start, word)) => word.text = start + piece,
                None => words.push(Word { text: piece.into(), at }),
            }
        }
    }
    words
}
