use std::collections::BTreeMap;

use crate::argument::Splitting;
use crate::flags::Flags;
use crate::launcher::Launcher;
use crate::lines::{self, Malformed, is_java_space};
use crate::{
    Architecture, Finding, JvmOption, LineError, Origin, Product, Resolution, Size, Version, heap,
};

pub(crate) const MAIN_FILE: &str = "jvm.options";
const MAX_WORDS: usize = 5_000;

/// Everything that decides a node's JVM options.
#[derive(Clone)]
pub struct Setup {
    pub(crate) launcher: Launcher,
    /// By path. Byte order puts `jvm.options` before `jvm.options.d/`, and so is the launcher's
    /// order.
    files: BTreeMap<String, String>,
    java_opts: String,
    pub(crate) architecture: Architecture,
    pub(crate) memory: Option<u64>,
    pub(crate) roles: Vec<String>,
    tmp_dir: Option<String>,
    config_dir: Option<String>,
}

/// More input than any real node has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the JVM options are too large: the limits are {} and {MAX_WORDS} words in all",
    Size(Setup::MAX_BYTES as u64)
)]
#[non_exhaustive]
pub struct TooLarge;

impl Setup {
    /// The limit on all files and the environment together.
    pub const MAX_BYTES: usize = 1 << 20;

    /// A node on the Java with this major number, with no options of its own yet.
    pub fn new(product: Product, version: Version, java: u32) -> Self {
        Self {
            launcher: Launcher { product, version, java },
            files: BTreeMap::new(),
            java_opts: String::new(),
            architecture: Architecture::default(),
            memory: None,
            roles: Vec::new(),
            tmp_dir: None,
            config_dir: None,
        }
    }

    /// Whether the launcher reads the file at `path`, relative to the configuration directory.
    pub fn reads(path: &str) -> bool {
        let drop_in = path.strip_prefix("jvm.options.d/");
        path == MAIN_FILE
            || drop_in.is_some_and(|name| name.ends_with(".options") && !name.contains('/'))
    }

    /// Adds a file, in any order, by a path such as `jvm.options.d/heap.options`. It has no effect
    /// unless the launcher [reads](Self::reads) that path.
    #[must_use]
    pub fn file(mut self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        if Self::reads(path) {
            self.files.insert(path.into(), String::from_utf8_lossy(contents.as_ref()).into_owned());
        }
        self
    }

    /// The value of `ES_JAVA_OPTS` or `OPENSEARCH_JAVA_OPTS`.
    #[must_use]
    pub fn java_opts(self, options: impl Into<String>) -> Self {
        Self { java_opts: options.into(), ..self }
    }

    /// The node's processor. By default it is x86-64.
    #[must_use]
    pub fn architecture(self, architecture: Architecture) -> Self {
        Self { architecture, ..self }
    }

    /// The memory of the machine or the container.
    #[must_use]
    pub fn memory(self, memory: Size) -> Self {
        Self { memory: Some(memory.0), ..self }
    }

    /// The node's `node.roles`. Without any, it has the default ones.
    #[must_use]
    pub fn roles(self, roles: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { roles: roles.into_iter().map(Into::into).collect(), ..self }
    }

    /// What replaces `${ES_TMPDIR}` or `${OPENSEARCH_TMPDIR}`. Without it the placeholder stays.
    #[must_use]
    pub fn tmp_dir(self, path: impl Into<String>) -> Self {
        Self { tmp_dir: Some(path.into()), ..self }
    }

    /// What replaces `${ES_PATH_CONF}` or `${OPENSEARCH_PATH_CONF}`. Without it the placeholder
    /// stays.
    #[must_use]
    pub fn config_dir(self, path: impl Into<String>) -> Self {
        Self { config_dir: Some(path.into()), ..self }
    }

    /// The options that the node would start with.
    pub fn resolve(&self) -> Result<Resolution, TooLarge> {
        self.check_limits()?;
        let launcher = self.launcher;
        let added = |options: Vec<String>, origin| {
            options.into_iter().map(move |option| JvmOption::new(option, origin))
        };
        let options = added(launcher.system_options(), Origin::System).collect();
        let mut resolution = Resolution { options, heap_bytes: None, errors: Vec::new() };
        for (path, contents) in
            self.files.iter().filter(|(path, _)| *path == MAIN_FILE || launcher.reads_drop_ins())
        {
            self.read_file(path, contents, &mut resolution);
        }
        let environment =
            self.java_opts.split(is_java_space).filter(|word| word.chars().any(|c| c > ' '));
        resolution.options.extend(added(
            environment.map(|word| self.substitute(word)).collect(),
            Origin::Environment,
        ));

        // The launcher asks a JVM about the options as they stand, before any shell has split them.
        let asked = |resolution: &Resolution| {
            Flags::read(&resolution.words(Splitting::None), launcher.java)
        };
        let memory = launcher.total_memory(&resolution.words(Splitting::None)).or(self.memory);
        if let Some(memory) = memory.filter(|_| launcher.sizes_heap(&asked(&resolution))) {
            resolution
                .options
                .extend(added(launcher.automatic_heap(memory, &self.roles).into(), Origin::Heap));
        }
        let ergonomics = launcher.ergonomics(&asked(&resolution), self.memory);
        resolution.options.extend(added(ergonomics, Origin::Ergonomics));

        let flags = Flags::read(&resolution.words(launcher.splitting()), launcher.java);
        resolution.heap_bytes =
            heap::maximum(&flags, self.memory).filter(|_| !launcher.sizes_heap(&flags));
        resolution.mark_overridden(launcher.splitting());
        Ok(resolution)
    }

    /// What would stop the node from starting, then what would hurt it once it runs.
    pub fn check(&self) -> Result<Vec<Finding>, TooLarge> {
        Ok(crate::check::findings(self, &self.resolve()?))
    }

    /// The same, with the directory's placeholder left in the options.
    pub(crate) fn in_any_config_dir(&self) -> Self {
        Self { config_dir: None, ..self.clone() }
    }

    fn check_limits(&self) -> Result<(), TooLarge> {
        let texts = || self.files.values().chain([&self.java_opts]);
        let lines =
            self.files.values().flat_map(|text| lines::significant(text)).map(|(_, line)| line);
        let words = lines
            .chain([self.java_opts.as_str()])
            .flat_map(|line| line.split([' ', '\t', '\n', '\r', '\x0b', '\x0c']));
        let fits = texts().map(String::len).sum::<usize>() <= Self::MAX_BYTES
            && words.filter(|word| !word.is_empty()).count() <= MAX_WORDS;
        if fits { Ok(()) } else { Err(TooLarge) }
    }

    fn read_file(&self, path: &str, contents: &str, resolution: &mut Resolution) {
        for (line, text) in lines::significant(contents) {
            match lines::option(text, self.launcher.java) {
                Ok(None) => {}
                Ok(Some(option)) => resolution.options.push(JvmOption {
                    file: Some(path.into()),
                    line: Some(line),
                    ..JvmOption::new(self.substitute(option), Origin::File)
                }),
                Err(cause) => {
                    // Between its NULs a password would pass for harmless text.
                    let text = if cause == Malformed::Utf16 {
                        text.replace('\0', "")
                    } else {
                        text.into()
                    };
                    resolution.errors.push(LineError {
                        file: path.into(),
                        line,
                        text,
                        message: cause.to_string(),
                    });
                }
            }
        }
    }

    /// The launcher's two placeholders, and their values where known.
    pub(crate) fn placeholders(&self) -> [(String, Option<&str>); 2] {
        let prefix = self.launcher.product.variable_prefix();
        [("TMPDIR", &self.tmp_dir), ("PATH_CONF", &self.config_dir)]
            .map(|(name, value)| (format!("${{{prefix}_{name}}}"), value.as_deref()))
    }

    fn substitute(&self, option: &str) -> String {
        let known = self
            .placeholders()
            .into_iter()
            .filter_map(|(placeholder, value)| Some((placeholder, value?)));
        known
            .fold(option.into(), |option, (placeholder, value)| option.replace(&placeholder, value))
    }
}

/// Leaves out the options, which may hold secrets.
impl std::fmt::Debug for Setup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Setup")
            .field("launcher", &self.launcher)
            .field("files", &self.files.keys())
            .finish_non_exhaustive()
    }
}
