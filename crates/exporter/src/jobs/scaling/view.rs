//! The job's part of `leadsman plan`.

use leadsman_es_scaling::{Direction, adapter::DataSetStatus};

use crate::output::{or_unknown, printable, table};

pub(crate) fn for_people(rows: &[DataSetStatus]) -> String {
    let cells = |row: &DataSetStatus| {
        let advice = match (row.direction, row.nodes) {
            (_, None) => "none".to_owned(),
            (Direction::None, Some(_)) => "stay".to_owned(),
            (direction, Some(nodes)) => format!("{direction} to {nodes}"),
        };
        let cpu = or_unknown(row.cpu_percent.map(|percent| format!("{percent:.0}%")));
        [row.name.clone(), cpu, or_unknown(row.current_nodes), advice, row.explanation.clone()]
    };
    let mut text = table(["DATA SET", "CPU", "NODES", "ADVICE", "WHY"], rows.iter().map(cells));
    for row in rows {
        let notes = [
            ("stuck", row.stuck.as_slice()),
            ("waiting", row.waiting.as_slice()),
            ("warning", &row.warnings),
        ];
        let notes = notes
            .into_iter()
            .flat_map(|(kind, notes)| notes.iter().map(move |note| (kind, &note.explanation)));
        for (kind, line) in row.next.iter().map(|action| ("next", action)).chain(notes) {
            text += &(printable(&format!("  {}: {kind}: {line}", row.name)) + "\n");
        }
    }
    text
}
