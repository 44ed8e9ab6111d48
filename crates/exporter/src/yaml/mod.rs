//! Reads a YAML or JSON file into a type, and finds every error in it, each with its line.
//!
//! serde stops at the first error. So each faulty value is noted and taken out, a required one is
//! replaced by a stand-in, and the reading starts again. What remains then goes through the type's
//! own checks.

mod merge;
mod tree;
mod wording;

use std::path::Path;

use leadsman_control::Problem;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_path_to_error::Segment;

pub(crate) use self::wording::{nearest, without_credentials};
use self::{
    tree::{Branch, Tree},
    wording::Fault,
};
use crate::{failure::Failure, output};

pub(crate) const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_ERRORS: usize = 100;
/// Bounds the work on a large file that is wrong throughout.
const MAX_BYTES_REREAD: usize = 16 << 20;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct LineError {
    /// Which of the joined texts it is in.
    pub(crate) document: usize,
    pub(crate) line: u64,
    /// The key at fault; empty for the file as a whole.
    pub(crate) key: String,
    pub(crate) message: String,
}

/// Reads the file `path`, or standard input for `-`.
pub(crate) fn read<T: DeserializeOwned>(
    path: &Path,
    problems: impl Fn(&T) -> Vec<Problem>,
) -> Result<T, Failure> {
    parse(&output::read_text(path, MAX_FILE_BYTES)?, problems).map_err(|it| invalid(path, &it))
}

pub(crate) fn invalid(path: &Path, errors: &[LineError]) -> Failure {
    Failure::Invalid(errors.iter().map(|it| it.in_file(path)).collect::<Vec<_>>().join("\n"))
}

impl LineError {
    pub(crate) fn in_file(&self, path: &Path) -> String {
        let problem = Problem::new(&self.key, &self.message);
        output::printable(&format!("{}:{}: {problem}", path.display(), self.line))
    }
}

/// Whether the text has nothing but comments, blank lines and document markers.
pub(crate) fn is_empty(text: &str) -> bool {
    let content = |line: &str| {
        let line = line.split('#').next().unwrap_or_default();
        !["", "---", "...", "null", "~"].contains(&line.trim_start_matches('\u{feff}').trim())
    };
    !text.lines().any(content)
}

/// The text under a top-level key of a file that may have any errors elsewhere.
pub(crate) fn top_level_text(text: &str, key: &str) -> Option<String> {
    let own_lines = text.lines().filter(|line| line.starts_with(key));
    std::iter::once(text).chain(own_lines).find_map(|part| {
        Some(tree::parse(part).ok()?.tree.to_json().get(key)?.as_str()?.to_owned())
    })
}

pub(crate) fn parse<T: DeserializeOwned>(
    text: &str,
    problems: impl Fn(&T) -> Vec<Problem>,
) -> Result<T, Vec<LineError>> {
    parse_joined(&[text], problems)
}

/// Reads several texts as one: their maps are merged, and their lists joined in order.
pub(crate) fn parse_joined<T: DeserializeOwned>(
    texts: &[&str],
    problems: impl Fn(&T) -> Vec<Problem>,
) -> Result<T, Vec<LineError>> {
    let mut reading = Reading { root: merge::joined(texts)?, errors: vec![], explained: vec![] };
    let bytes: usize = texts.iter().map(|text| text.len()).sum();
    let mut value = None;
    for _ in 0..(MAX_BYTES_REREAD / bytes.max(1)).min(10 * MAX_ERRORS) {
        match serde_path_to_error::deserialize(reading.root.tree.to_json()) {
            Ok(read) => value = Some(read),
            Err(error) if reading.errors.len() < MAX_ERRORS && reading.mend(&error).is_some() => {
                continue;
            }
            Err(_) => {}
        }
        break;
    }
    for problem in value.iter().flat_map(problems).take(MAX_ERRORS) {
        let steps: Vec<String> = problem
            .path
            .split(['.', '[', ']'])
            .filter(|step| !step.is_empty())
            .map(Into::into)
            .collect();
        let place = reading.find(&steps);
        if !place.in_stand_in && !reading.explained.iter().any(|key| is_related(key, &place.key)) {
            reading.note(&place, &problem.message);
        }
    }
    if value.is_none() && reading.errors.is_empty() {
        reading.note(&reading.find(&[]), "too many numbers are in quotes; write them without");
    }
    reading.errors.sort_by_key(|error| (error.document, error.line));
    value.filter(|_| reading.errors.is_empty()).ok_or(reading.errors)
}

struct Reading {
    root: Branch,
    errors: Vec<LineError>,
    /// Keys whose absence follows from an error that is noted already.
    explained: Vec<String>,
}

struct Place {
    /// The position at each level, as far as the path exists.
    positions: Vec<usize>,
    document: usize,
    line: u64,
    key: String,
    in_stand_in: bool,
}

impl Reading {
    /// Notes an error and changes the tree so that it does not come again. `None` if that cannot be
    /// done.
    fn mend(&mut self, error: &serde_path_to_error::Error<serde_json::Error>) -> Option<()> {
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => Some(index.to_string()),
            Segment::Map { key } | Segment::Enum { variant: key } => Some(key.clone()),
            Segment::Unknown => None,
        };
        let place = self.find(&error.path().iter().map_while(step).collect::<Vec<_>>());
        let (fault, message) = wording::explain(&error.inner().to_string());
        if !place.in_stand_in && self.respell(&place.positions, &fault).is_some() {
            return Some(());
        }
        let explained = match &fault {
            Fault::Missing(key) => self.explained.contains(&join(&place.key, key)),
            _ => false,
        };
        if !place.in_stand_in && !explained {
            self.note(&place, &message);
        }
        match fault {
            Fault::Missing(name) => {
                let stand_in = Branch {
                    name,
                    document: place.document,
                    line: place.line,
                    tree: stand_in(0)?,
                    stand_in: Some(0),
                };
                self.branches(&place.positions)?.push(stand_in);
                return Some(());
            }
            Fault::UnknownKey { nearest: Some(nearest) } => {
                self.explained.push(join(
                    place.key.rsplit_once('.').map_or("", |(parent, _)| parent),
                    &nearest,
                ));
            }
            Fault::UnknownKey { nearest: None } | Fault::Quoted | Fault::Case(_) | Fault::Value => {
            }
        }
        self.explained.push(place.key);
        self.replace_or_remove(&place.positions)
    }

    /// Reads `"40"` as 40 and `"true"` as true, as templates often write them, and `Forecast` as
    /// `forecast`.
    fn respell(&mut self, positions: &[usize], fault: &Fault) -> Option<()> {
        let (at, parent) = positions.split_last()?;
        let Tree::Scalar(value) = &mut self.branches(parent)?[*at].tree else { return None };
        let written = value.as_str()?;
        *value = match fault {
            Fault::Quoted => {
                written.parse().ok().filter(|bare: &Value| bare.is_number() || bare.is_boolean())?
            }
            Fault::Case(word) if word.eq_ignore_ascii_case(written) => word.as_str().into(),
            _ => return None,
        };
        Some(())
    }

    fn replace_or_remove(&mut self, positions: &[usize]) -> Option<()> {
        let (at, parent) = positions.split_last()?;
        let siblings = self.branches(parent)?;
        match siblings[*at].stand_in.map(|tried| (tried + 1, stand_in(tried + 1))) {
            None => drop(siblings.remove(*at)),
            Some((next, Some(tree))) => {
                (siblings[*at].tree, siblings[*at].stand_in) = (tree, Some(next))
            }
            Some((_, None)) => self.replace_or_remove(parent)?,
        }
        Some(())
    }

    fn branches(&mut self, positions: &[usize]) -> Option<&mut Vec<Branch>> {
        positions.iter().try_fold(self.root.tree.branches()?, |branches, at| {
            branches.get_mut(*at)?.tree.branches()
        })
    }

    fn find(&self, steps: &[String]) -> Place {
        let mut place = Place {
            positions: Vec::new(),
            document: 0,
            line: self.root.line,
            key: String::new(),
            in_stand_in: false,
        };
        let mut tree = Some(&self.root.tree);
        for step in steps {
            let found = tree.and_then(|tree| match tree {
                Tree::List(branches) | Tree::Map(branches) => {
                    tree.position(step).map(|at| (at, &branches[at]))
                }
                Tree::Scalar(_) => None,
            });
            place.key = join(&place.key, found.map_or(step, |(_, branch)| &branch.name));
            tree = found.map(|(_, branch)| &branch.tree);
            if let Some((at, branch)) = found {
                place.positions.push(at);
                place.document = branch.document;
                place.line = branch.line;
                place.in_stand_in |= branch.stand_in.is_some();
            }
        }
        place
    }

    fn note(&mut self, place: &Place, message: &str) {
        let message = without_credentials(&wording::without_misplaced_value(message));
        let message = message.chars().take(500).collect();
        // `{PASSWORD=...}` is a key with no value.
        let key = place.key.split_inclusive('=').next().unwrap_or_default().to_owned();
        self.errors.push(LineError { document: place.document, line: place.line, key, message });
    }
}

/// Values to try in turn for a required key; between them they fit every type that has one.
fn stand_in(attempt: usize) -> Option<Tree> {
    let scalars = [
        json!("a"),
        json!("a/a"),
        json!("http://a"),
        json!("00:00"),
        json!("2000-01-01T00:00Z"),
        json!("1h"),
        json!(1),
    ];
    scalars
        .into_iter()
        .map(Tree::Scalar)
        .chain([Tree::Map(Vec::new()), Tree::List(Vec::new())])
        .nth(attempt)
}

fn join(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.to_owned() } else { Problem::new(key, "").within(parent).path }
}

/// Whether one key is the other, or lies within it.
fn is_related(a: &str, b: &str) -> bool {
    let within = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    within(a, b) || within(b, a)
}
