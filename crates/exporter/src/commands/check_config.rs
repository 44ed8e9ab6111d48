//! `leadsman check-config`

use std::path::PathBuf;

use serde_json::json;

use crate::{
    config::Origin,
    failure::Outcome,
    output::{Format, OutputFlag, printable},
    yaml,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The configuration file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    output: OutputFlag,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let origin = Origin { file: Some(args.file.clone()), ..Origin::default() };
    let parsed = origin.parse(&origin.read()?);
    let warnings = parsed.iter().flat_map(|config| config.warnings(jiff::Timestamp::now()));
    let warnings: Vec<_> = warnings.collect();
    for warning in &warnings {
        eprintln!("warning: {}", printable(&format!("{}: {warning}", args.file.display())));
    }
    let errors = parsed.err().unwrap_or_default();
    if errors.is_empty() || args.output.format == Format::Json {
        let warnings = warnings.iter().map(|it| json!({"path": it.path, "message": it.message}));
        let warnings: Vec<_> = warnings.collect();
        let result = json!({"valid": errors.is_empty(), "errors": errors, "warnings": warnings});
        args.output.print(&result, || format!("{} is valid.", args.file.display()))?;
    }
    if errors.is_empty() { Ok(()) } else { Err(yaml::invalid(&args.file, &errors)) }
}
