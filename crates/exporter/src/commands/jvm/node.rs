//! The node that the flags describe, and its files.

use std::{
    fmt::{self, Display},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use leadsman_jvm_options::{Product, Setup, Size, Version};

use crate::{failure::Failure, output::printable, yaml};

const DROP_INS: &str = "jvm.options.d";

/// Those of either product. OpenSearch takes any other name as well.
#[rustfmt::skip]
const ROLES: [&str; 16] = [
    "cluster_manager", "data", "data_cold", "data_content", "data_frozen", "data_hot", "data_warm", "index", "ingest",
    "master", "ml", "remote_cluster_client", "search", "transform", "voting_only", "warm",
];

#[derive(clap::Args)]
pub(super) struct NodeFlags {
    /// The directory that holds jvm.options and jvm.options.d
    #[arg(long, value_name = "DIR")]
    config_dir: PathBuf,
    /// elasticsearch or opensearch
    #[arg(long)]
    pub(super) product: Product,
    /// The product's release, such as 8.19.3
    #[arg(long, value_name = "VERSION")]
    product_version: Version,
    /// The Java that the node would run on, such as 21
    #[arg(long, value_name = "MAJOR", value_parser = java_major)]
    pub(super) java: u32,
    /// The memory of the machine or the container, such as 16g
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    pub(super) memory: Option<Size>,
    /// The node's roles, such as master,data
    #[arg(long, value_name = "ROLE,...", value_delimiter = ',')]
    roles: Vec<String>,
    /// The value of ES_JAVA_OPTS or OPENSEARCH_JAVA_OPTS
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    java_opts: Option<String>,
    /// The value of ES_TMPDIR or OPENSEARCH_TMPDIR; without it the placeholder stays
    #[arg(long, value_name = "DIR")]
    tmp_dir: Option<String>,
}

fn java_major(text: &str) -> Result<u32, &'static str> {
    let major = text
        .strip_prefix("1.")
        .unwrap_or(text)
        .split('.')
        .next()
        .and_then(|major| major.parse().ok());
    major.filter(|major| *major >= 8).ok_or("expected a Java release from 8, such as 21")
}

fn memory(text: &str) -> Result<Size, String> {
    let size = text.parse::<Size>().map_err(|error| error.to_string())?;
    if size.0 < 1 << 20 {
        Err(format!("{size} is too little; is a unit such as g missing?"))
    } else {
        Ok(size)
    }
}

impl NodeFlags {
    /// The setup, with the configuration directory's placeholder left in its options.
    pub(super) fn read(&self) -> Result<Setup, Failure> {
        if self.product == Product::Elasticsearch && self.product_version < Version::new(7, 0, 0) {
            return Err(Failure::invalid(format!(
                "{self} is not covered; Elasticsearch is from 7.0"
            )));
        }
        let mut setup = Setup::new(self.product, self.product_version, self.java)
            .roles(self.roles()?)
            .java_opts(self.java_opts.as_deref().unwrap_or_default());
        if let Some(memory) = self.memory {
            setup = setup.memory(memory);
        }
        if let Some(path) = &self.tmp_dir {
            setup = setup.tmp_dir(path);
        }
        let mut room = Setup::MAX_BYTES;
        for (name, path) in self.files()? {
            let mut contents = Vec::new();
            let read = File::open(&path)
                .and_then(|file| file.take(room as u64 + 1).read_to_end(&mut contents));
            let too_large = || {
                failed(
                    &path,
                    format!("the files pass the limit of {}", Size(Setup::MAX_BYTES as u64)),
                )
            };
            room = room
                .checked_sub(read.map_err(|error| failed(&path, error))?)
                .ok_or_else(too_large)?;
            setup = setup.file(&name, contents);
        }
        Ok(setup)
    }

    /// The roles, which may have been copied from `node.roles` with its brackets and quotes.
    fn roles(&self) -> Result<Vec<&str>, Failure> {
        let roles = self.roles.iter().flat_map(|text| text.split([' ', '[', ']', '"', '\'']));
        let roles: Vec<_> = roles.filter(|role| !role.is_empty()).collect();
        if let Some(role) = roles.iter().find(|role| !ROLES.contains(role)) {
            let nearest = yaml::nearest(role, ROLES).unwrap_or_default();
            let message = printable(&format!(
                "--roles: `{role}` is no built-in role; the nearest is `{nearest}`"
            ));
            match self.product {
                Product::OpenSearch => eprintln!("note: {message}"),
                _ => return Err(Failure::Invalid(message)),
            }
        }
        Ok(roles)
    }

    /// The setup of a node that has its files right here.
    pub(super) fn in_place(&self, setup: Setup) -> Result<Setup, Failure> {
        let absolute = std::path::absolute(&self.config_dir)
            .map_err(|error| failed(&self.config_dir, error))?;
        Ok(setup.config_dir(absolute.components().collect::<PathBuf>().to_string_lossy()))
    }

    /// The files that the launcher reads, by name and path.
    fn files(&self) -> Result<Vec<(String, PathBuf)>, Failure> {
        if self.config_dir.is_file() {
            return Err(failed(
                &self.config_dir,
                "this is a file; give the directory that holds jvm.options",
            ));
        }
        let mut files = vec![("jvm.options".to_owned(), self.config_dir.join("jvm.options"))];
        let directory = self.config_dir.join(DROP_INS);
        if !directory.is_dir() {
            return Ok(files);
        }
        for entry in directory.read_dir().map_err(|error| failed(&directory, error))? {
            let entry = entry.map_err(|error| failed(&directory, error))?;
            let name = format!("{DROP_INS}/{}", entry.file_name().display());
            if Setup::reads(&name) {
                files.push((name, entry.path()));
            } else if entry.path().is_file() {
                eprintln!(
                    "note: {} is not read, as its name does not end in .options",
                    printable(&name)
                );
            }
        }
        Ok(files)
    }
}

fn failed(path: &Path, cause: impl Display) -> Failure {
    Failure::invalid(printable(&format!("{}: {cause}", path.display())))
}

impl Display for NodeFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.product, self.product_version)
    }
}
