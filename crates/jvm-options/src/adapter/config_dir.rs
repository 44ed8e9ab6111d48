use std::{
    fmt::Display,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use crate::{Setup, Size, setup::MAIN_FILE};

const DROP_INS: &str = "jvm.options.d";

/// The option files in a node's configuration directory.
#[derive(Clone)]
pub struct ConfigDir {
    path: PathBuf,
    files: Vec<(String, Vec<u8>)>,
    ignored: Vec<String>,
}

/// A file or directory that could not be read, and why.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct ReadError {
    path: PathBuf,
    cause: String,
}

impl ReadError {
    fn new(path: &Path, cause: impl Display) -> Self {
        Self { path: path.to_owned(), cause: cause.to_string() }
    }
}

impl ConfigDir {
    /// Reads the files that the launcher would, up to [`Setup::MAX_BYTES`] in all.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        if path.is_file() {
            let cause = "this is a file; give the directory that holds jvm.options";
            return Err(ReadError::new(path, cause));
        }
        let absolute = std::path::absolute(path).map_err(|error| ReadError::new(path, error))?;
        let mut read =
            Self { path: absolute.components().collect(), files: Vec::new(), ignored: Vec::new() };
        read.add(MAIN_FILE.to_owned(), &path.join(MAIN_FILE))?;

        let drop_ins = path.join(DROP_INS);
        if !drop_ins.is_dir() {
            return Ok(read);
        }
        let failed = |error| ReadError::new(&drop_ins, error);
        for entry in drop_ins.read_dir().map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let name = format!("{DROP_INS}/{}", entry.file_name().display());
            if Setup::reads(&name) {
                read.add(name, &entry.path())?;
            } else if entry.path().is_file() {
                read.ignored.push(name);
            }
        }
        read.ignored.sort();
        Ok(read)
    }

    /// The files in `jvm.options.d` that the launcher skips, as their names do not end in
    /// `.options`.
    pub fn ignored(&self) -> &[String] {
        &self.ignored
    }

    /// `setup`, for a node that has this directory.
    pub fn add_to(&self, setup: Setup) -> Setup {
        let setup = setup.config_dir(self.path.to_string_lossy());
        self.files.iter().fold(setup, |setup, (name, contents)| setup.file(name, contents))
    }

    fn add(&mut self, name: String, path: &Path) -> Result<(), ReadError> {
        let used: usize = self.files.iter().map(|(_, contents)| contents.len()).sum();
        let room = Setup::MAX_BYTES - used;
        let mut contents = Vec::new();
        File::open(path)
            .and_then(|file| file.take(room as u64 + 1).read_to_end(&mut contents))
            .map_err(|error| ReadError::new(path, error))?;
        if contents.len() > room {
            let limit = Size(Setup::MAX_BYTES as u64);
            return Err(ReadError::new(path, format!("the files pass the limit of {limit}")));
        }
        self.files.push((name, contents));
        Ok(())
    }
}

/// Leaves out the options, which may hold secrets.
impl std::fmt::Debug for ConfigDir {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ConfigDir").field("path", &self.path).finish_non_exhaustive()
    }
}
