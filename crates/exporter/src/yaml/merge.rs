//! Joins several documents into one, in which each value still knows its document and line.

use super::{
    LineError, join,
    tree::{self, Branch, Tree},
};

/// The errors are those of syntax, and keys to which two documents give different values.
pub(super) fn joined(texts: &[&str]) -> Result<Branch, Vec<LineError>> {
    let tree = Tree::Map(Vec::new());
    let mut all = Branch { name: String::new(), document: 0, line: 1, tree, stand_in: None };
    let mut errors = Vec::new();
    for (document, text) in texts.iter().enumerate() {
        match tree::parse(text) {
            Ok(mut root) => {
                set_document(&mut root, document);
                merge(&mut all, root, "", &mut errors);
            }
            Err((line, message)) => {
                errors.push(LineError { document, line, key: String::new(), message });
            }
        }
    }
    if errors.is_empty() { Ok(all) } else { Err(errors) }
}

fn set_document(branch: &mut Branch, document: usize) {
    branch.document = document;
    branch.tree.branches().into_iter().flatten().for_each(|it| set_document(it, document));
}

fn merge(earlier: &mut Branch, later: Branch, key: &str, errors: &mut Vec<LineError>) {
    match (&mut earlier.tree, later.tree) {
        (Tree::List(items), Tree::List(more)) => items.extend(more),
        (Tree::Map(entries), Tree::Map(more)) => {
            let known = entries.len();
            for entry in more {
                match entries[..known].iter_mut().find(|it| it.name == entry.name) {
                    Some(same) => {
                        let key = join(key, &entry.name);
                        merge(same, entry, &key, errors);
                    }
                    None => entries.push(entry),
                }
            }
        }
        (Tree::Scalar(first), Tree::Scalar(second)) if *first == second => {}
        _ => errors.push(LineError {
            document: later.document,
            line: later.line,
            key: key.to_owned(),
            message: "an earlier file gives it another value; set it in one file".to_owned(),
        }),
    }
}
