//! The files that `--config` names, and their text.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{
    failure::Failure,
    output,
    yaml::{self, LineError},
};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const MOST_FILES: usize = 1000;

/// Every configuration file as it was read at one time, in the order in which they are joined.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Files(Vec<File>);

#[derive(Clone, PartialEq, Eq)]
struct File {
    path: PathBuf,
    text: String,
}

impl Files {
    /// Each path is a file, a directory, or `-` for standard input.
    pub(super) fn read(paths: &[PathBuf]) -> Result<Self, Failure> {
        let mut files: Vec<File> = Vec::new();
        let mut bytes = 0;
        for path in paths.iter().map(|path| files_at(path)).collect::<Result<Vec<_>, _>>()?.concat()
        {
            if files.iter().any(|file| file.path == path) {
                continue;
            }
            let text = output::read_text(&path, yaml::MAX_FILE_BYTES)?;
            bytes += text.len() as u64;
            if bytes > yaml::MAX_FILE_BYTES || files.len() == MOST_FILES {
                return Err(Failure::invalid(format!(
                    "{}: the configuration passes its limit of {MOST_FILES} files and {} MiB in \
                     all",
                    path.display(),
                    yaml::MAX_FILE_BYTES >> 20
                )));
            }
            files.push(File { path, text });
        }
        Ok(Self(files))
    }

    pub(crate) fn texts(&self) -> Vec<&str> {
        self.0.iter().map(|file| file.text.as_str()).collect()
    }

    /// The file that an error is in. An error in flags alone has none.
    pub(crate) fn path_of(&self, error: &LineError) -> Option<&Path> {
        self.0.get(error.document).map(|file| file.path.as_path())
    }

    pub(crate) fn failure(&self, errors: &[LineError]) -> Failure {
        let line = |error: &LineError| match self.path_of(error) {
            Some(path) => error.in_file(path),
            None => format!("{} {}", error.key, error.message),
        };
        Failure::Invalid(errors.iter().map(line).collect::<Vec<_>>().join("\n"))
    }

    /// A file that is being rewritten, or a template that has failed, must not end its rules. One
    /// that was absent or empty in `before` had none.
    pub(crate) fn refuse_empty(&self, before: Option<&Self>) -> Result<(), Failure> {
        let had_content = |path: &Path| {
            let is_it = |old: &File| old.path == path && !yaml::is_empty(&old.text);
            before.is_none_or(|before| before.0.iter().any(is_it))
        };
        match self.0.iter().find(|file| yaml::is_empty(&file.text) && had_content(&file.path)) {
            None => Ok(()),
            Some(file) => Err(Failure::invalid(format!(
                "{} is empty; if it is meant to have no entries, write {{}} in it",
                file.path.display()
            ))),
        }
    }
}

#[cfg(test)]
impl From<&str> for Files {
    fn from(text: &str) -> Self {
        Self(vec![File { path: "test.yaml".into(), text: text.to_owned() }])
    }
}

/// Hidden names are left out: editors keep drafts there, and Kubernetes a ConfigMap's versions.
fn files_at(path: &Path) -> Result<Vec<PathBuf>, Failure> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let failed = |cause: String| Failure::invalid(format!("{}: {cause}", path.display()));
    let entries = fs::read_dir(path).and_then(|it| it.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|error| failed(error.to_string()))?;
    files.retain(|file| {
        let is_hidden = file.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
        let extension = file.extension().unwrap_or_default();
        !is_hidden && EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known))
    });
    files.sort();
    if files.is_empty() {
        return Err(failed("the directory has no .yaml, .yml or .json file".to_owned()));
    }
    Ok(files)
}
