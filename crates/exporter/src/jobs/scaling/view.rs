//! The job's part of `leadsman plan`.

use leadsman_es_scaling::{Direction, adapter::DataSetStatus};

use crate::output::{or_unknown, printable, table};

pub(crate) fn for_people(rows: &[DataSetStatus]) -> String {
    let cells = |row: &DataSetStatus| {
        let advice = match (row.direction, row.nodes) {
            (_, None) => "none".to_owned(),
            (Direction::None, Some(_)) => "stay".to_owned(),
            (Direction::Up, _) if row.nodes == row.current_nodes => "more replicas".to_owned(),
            (Direction::Down, _) if row.nodes == row.current_nodes => "fewer replicas".to_owned(),
            (direction, Some(nodes)) => format!("{direction} to {nodes}"),
        };
        let [median, busiest] = [row.cpu_percent, row.busiest_cpu_percent]
            .map(|cpu| or_unknown(cpu.map(|percent| format!("{percent:.0}%"))));
        let nodes = or_unknown(row.current_nodes);
        [row.name.clone(), median, busiest, nodes, advice, row.explanation.clone()]
    };
    let header = ["DATA SET", "CPU", "BUSIEST", "NODES", "ADVICE", "WHY"];
    let mut text = table(header, rows.iter().map(cells));
    for row in rows {
        for index in row.busiest_indices() {
            let line = format!(
                "  {}: load: {} takes {:.2} nodes in searches, and {:.2} in writes for each copy",
                row.name, index.name, index.search_load, index.indexing_load
            );
            text += &(printable(&line) + "\n");
        }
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
