//! Connections to the application's port. A WebSocket or a download is logged only when it ends.

use std::{collections::HashSet, time::Duration};

use super::meter::{Connections, Meter};

/// A connection lasts if two samples in a row hold it, which a probe's hardly ever does.
const BETWEEN_SAMPLES: Duration = Duration::from_secs(5);
const ESTABLISHED: &str = "01";

impl Meter {
    /// Counts a lasting connection to `port` in this network namespace as a hit. It never ends, and
    /// works on Linux only.
    pub async fn watch_connections(&self, port: u16) {
        let mut earlier = HashSet::new();
        loop {
            let v4 = tokio::fs::read_to_string("/proc/net/tcp").await;
            // A kernel without IPv6 has no second table.
            let v6 = tokio::fs::read_to_string("/proc/net/tcp6").await.unwrap_or_default();
            let open = v4.ok().map(|v4| peers(&(v4 + &v6), port));
            self.set_connections(
                open.as_ref().map_or(Connections::Unknown, |open| Connections::Open(open.len())),
                open.iter().any(|open| !open.is_disjoint(&earlier)),
            );
            earlier = open.unwrap_or_default();
            tokio::time::sleep(BETWEEN_SAMPLES).await;
        }
    }
}

/// The other ends of the established connections to `port`, from lines of `number local remote
/// state ...`.
fn peers(table: &str, port: u16) -> HashSet<String> {
    let local_end = format!(":{port:04X}");
    let peer = |line: &str| {
        let mut fields = line.split_whitespace().skip(1);
        let local = fields.next()?;
        let remote = fields.next()?;
        let state = fields.next()?;
        (local.ends_with(&local_end) && state == ESTABLISHED).then(|| remote.to_owned())
    };
    table.lines().filter_map(peer).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listeners_closed_connections_and_outgoing_ones_do_not_count() {
        let table = "  sl  local_address rem_address   st
   0: 00000000:1F90 00000000:0000 0A 0
   1: 0100007F:1F90 0100007F:C001 01 0
   2: 0100007F:C001 0100007F:1F90 01 0
   3: 0100007F:1F90 0100007F:C002 06 0";
        assert_eq!(peers(table, 8080), HashSet::from(["0100007F:C001".to_owned()]));
    }
}
