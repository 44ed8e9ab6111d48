//! The two results, for people.

use leadsman_jvm_options::{
    Assessment, Finding, Origin, Product, Resolution, Severity, Size, Verdict,
};

use super::node::NodeFlags;
use crate::output::{printable, table};

/// More of a line than this is no help in finding it.
const LONGEST_QUOTE: usize = 200;

pub(super) fn resolution(node: &NodeFlags, resolution: &Resolution) -> String {
    let rows = resolution.options.iter().map(|option| {
        let mark = if option.overridden { "  (overridden)" } else { "" };
        [
            place(option.file.as_deref(), option.line, option.origin),
            format!("{}{mark}", option.option),
        ]
    });
    let mut text = table(["FROM", "OPTION"], rows) + "\n" + &heap(node, resolution) + "\n";
    if node.product == Product::Elasticsearch {
        text +=
            "Elasticsearch's system options are approximate: they differ by release and package.\n";
    }
    for error in &resolution.errors {
        let place = place(Some(&error.file), Some(error.line), Origin::File);
        text += &format!(
            "\n{}: error: {}\n    {}\n",
            printable(&place),
            quoted(&error.text),
            error.message
        );
    }
    if !resolution.errors.is_empty() {
        text += &format!(
            "\n{node} would not start: {}.\n",
            counted(resolution.errors.len(), "malformed line")
        );
    }
    text
}

pub(super) fn assessment(node: &NodeFlags, assessment: &Assessment) -> String {
    let findings = &assessment.findings;
    let fatal = findings.iter().filter(|finding| finding.severity == Severity::Fatal).count();
    let java = node.java;
    let warnings = counted(findings.len() - fatal, "warning");
    let heap = heap(node, &assessment.resolution);
    let mut text: String = findings.iter().map(finding).collect();
    if let Some(nodes) = &assessment.nodes {
        text += &format!("Asked {}.\n", counted(nodes.len(), "running node"));
    }
    text + &match assessment.verdict {
        Verdict::WouldStart => {
            format!("{node} would start on Java {java}, with {warnings}. {heap}")
        }
        Verdict::WouldNotStart => format!(
            "{node} would not start on Java {java}: {} and {warnings}.",
            counted(fatal, "fatal finding")
        ),
        _ => format!(
            "It is not known whether {node} starts on Java {java}: see `unverified` above. {heap}"
        ),
    }
}

fn finding(finding: &Finding) -> String {
    let Finding { severity, code, file, line, message, .. } = finding;
    let node = finding.node.as_ref().map(|name| format!("node {name}"));
    let place = node.or(finding.origin.map(|origin| place(file.as_deref(), *line, origin)));
    let place = place.map(|place| printable(&place) + ": ").unwrap_or_default();
    let option =
        finding.option.as_deref().map(|option| format!(": {}", quoted(option))).unwrap_or_default();
    format!("{place}{severity} [{code}]{option}\n    {}\n\n", printable(message))
}

fn place(file: Option<&str>, line: Option<usize>, origin: Origin) -> String {
    file.zip(line).map_or_else(|| origin.to_string(), |(file, line)| format!("{file}:{line}"))
}

/// Text as it stands, or in quotes with escapes if the eye would miss a part of it.
fn quoted(text: &str) -> String {
    let text: String = text.chars().take(LONGEST_QUOTE).collect();
    if text.bytes().all(|byte| byte.is_ascii_graphic()) { text } else { format!("{text:?}") }
}

fn heap(node: &NodeFlags, resolution: &Resolution) -> String {
    let is_set = resolution.options.iter().any(|option| option.option.starts_with("-Xmx"));
    match resolution.heap_bytes {
        Some(bytes) => format!("The heap is {}.", Size(bytes)),
        None if node.memory.is_none() && !is_set => {
            "Give --memory to learn the heap and what follows from it.".into()
        }
        None => "The size of the heap cannot be read.".into(),
    }
}

fn counted(count: usize, noun: &str) -> String {
    match count {
        0 => format!("no {noun}"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}
