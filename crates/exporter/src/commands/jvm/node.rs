//! The node that the flags describe, and its files.

use std::{
    fmt::{self, Display},
    path::PathBuf,
};

use leadsman_jvm_options::{
    Architecture, Product, Roles, Setup, Size, Version, adapter::ConfigDir,
};

use crate::{failure::Failure, output::printable};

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
    /// The node's processor: x86-64 (amd64) or aarch64 (arm64)
    #[arg(long, value_name = "NAME", default_value = "x86-64")]
    arch: Architecture,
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
    pub(super) fn setup(&self) -> Result<Setup, Failure> {
        if self.product == Product::Elasticsearch && self.product_version < Version::new(7, 0, 0) {
            let message = format!("{self} is too old; Leadsman knows Elasticsearch 7.0 and later");
            return Err(Failure::Invalid(message));
        }
        let mut setup = Setup::new(self.product, self.product_version, self.java)
            .architecture(self.arch)
            .roles(self.roles()?.names())
            .java_opts(self.java_opts.as_deref().unwrap_or_default());
        if let Some(memory) = self.memory {
            setup = setup.memory(memory);
        }
        if let Some(path) = &self.tmp_dir {
            setup = setup.tmp_dir(path);
        }
        let directory = ConfigDir::read(&self.config_dir)
            .map_err(|error| Failure::Invalid(printable(&error.to_string())))?;
        for name in directory.ignored() {
            eprintln!(
                "note: {} is not read, as its name does not end in .options",
                printable(name)
            );
        }
        Ok(directory.add_to(setup))
    }

    fn roles(&self) -> Result<Roles, Failure> {
        let roles = Roles::new(&self.roles.join(","));
        if let Some(unknown) = roles.unknown() {
            let message = printable(&format!("--roles: {unknown}"));
            match self.product {
                Product::OpenSearch => eprintln!("note: {message}"),
                _ => return Err(Failure::Invalid(message)),
            }
        }
        Ok(roles)
    }
}

impl Display for NodeFlags {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.product, self.product_version)
    }
}
