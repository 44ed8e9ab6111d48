//! A pipeline step that finds the newest Java on which each kind of node in a fleet would still
//! start.

use anyhow::Result;
use leadsman_jvm_options::{Finding, Product, Setup, Severity};

const JAVAS: [u32; 4] = [11, 17, 21, 25];

/// Name, OpenSearch release and `jvm.options`. A real tool would read these from its deployment
/// repository.
const FLEET: [(&str, &str, &str); 3] = [
    ("logs", "2.19.1", "-Xms8g\n-Xmx8g\n-XX:+UseConcMarkSweepGC\n"),
    ("catalogue", "2.19.1", "-Xms16g\n-Xmx16g\n8-13:-XX:+UseConcMarkSweepGC\n14-:-XX:+UseG1GC\n"),
    ("vectors", "3.5.0", "-Xms30g\n-Xmx30g\n20-:--add-modules=jdk.incubator.vector\n"),
];

fn obstacle(version: &str, options: &str, java: u32) -> Result<Option<Finding>> {
    let setup =
        Setup::new(Product::OpenSearch, version.parse()?, java).file("jvm.options", options);
    Ok(setup.check()?.into_iter().find(|finding| finding.severity == Severity::Fatal))
}

fn main() -> Result<()> {
    for (name, version, options) in FLEET {
        let mut next_obstacle = None;
        for java in JAVAS.into_iter().rev() {
            match obstacle(version, options, java)? {
                Some(finding) => next_obstacle = Some(finding),
                None => {
                    println!("{name} can go to Java {java}");
                    break;
                }
            }
        }
        if let Some(Finding { file, line, message, .. }) = next_obstacle {
            let place =
                file.zip(line).map(|(file, line)| format!("{file}:{line}: ")).unwrap_or_default();
            println!("  {place}{message}");
        }
    }
    Ok(())
}
