//! `leadsman check-config`

use std::path::PathBuf;

use serde_json::json;

use crate::{
    config::Origin,
    failure::Outcome,
    output::{Format, OutputFlag, printable},
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Configuration files or directories, which are checked together; - for standard input
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputFlag,
}

pub(crate) fn run(args: &Args) -> Outcome {
    let origin = Origin::of(&args.paths);
    let files = origin.read()?;
    let parsed = origin.parse(&files);
    let warnings = parsed.iter().flat_map(|config| config.warnings(jiff::Timestamp::now()));
    let warnings: Vec<_> = warnings.collect();
    for warning in &warnings {
        eprintln!("warning: {}", printable(&warning.to_string()));
    }
    let errors = parsed.err().unwrap_or_default();
    if errors.is_empty() || args.output.format == Format::Json {
        let located = errors.iter().map(|it| {
            let file = files.path_of(it).map(|path| path.to_string_lossy());
            json!({"file": file, "line": it.line, "key": it.key, "message": it.message})
        });
        let warnings = warnings.iter().map(|it| json!({"key": it.path, "message": it.message}));
        let result = json!({
            "valid": errors.is_empty(),
            "errors": located.collect::<Vec<_>>(),
            "warnings": warnings.collect::<Vec<_>>(),
        });
        args.output.print(&result, || match args.paths.as_slice() {
            [path] if path.as_os_str() == "-" => "The configuration is valid.".to_owned(),
            [path] => format!("{} is valid.", path.display()),
            _ => "The files are valid together.".to_owned(),
        })?;
    }
    if errors.is_empty() { Ok(()) } else { Err(files.failure(&errors)) }
}
