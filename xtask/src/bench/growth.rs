//! How a planner's time and memory grow with the fleet.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::Result;
use peak_alloc::PeakAlloc;

use super::at_most;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const LIMIT: f64 = 12.0;
const LEAST_ROUNDS: usize = 7;
const LEAST_TIME: Duration = Duration::from_secs(2);

/// Plans for a fleet of `full` and of a tenth of that, and fails if time or peak memory grows more
/// than 12 times.
///
/// Time is the planner's best of several rounds. Memory is the input plus the planner's peak.
pub fn growth<Input, Plan>(
    what: &str,
    full: usize,
    input: impl Fn(usize) -> Input,
    plan: impl Fn(&Input) -> Plan,
) -> Result<()> {
    let mut sizes = [full / 10, full].map(|size| {
        let before = HEAP.current_usage();
        let input = input(size);
        HEAP.reset_peak_usage();
        black_box(plan(&input));
        Size { size, input, bytes: HEAP.peak_usage().saturating_sub(before), best: Duration::MAX }
    });
    // The sizes take turns, so that a busy spell of the machine falls on both.
    let start = Instant::now();
    let mut rounds = 0;
    while rounds < LEAST_ROUNDS || start.elapsed() < LEAST_TIME {
        for size in &mut sizes {
            let start = Instant::now();
            black_box(plan(black_box(&size.input)));
            size.best = size.best.min(start.elapsed());
        }
        rounds += 1;
    }
    for Size { size, bytes, best, .. } in &sizes {
        println!("{what} at {size}: {best:.2?}, {:.2} MB", *bytes as f64 / 1e6);
    }
    let [tenth, whole] = &sizes;
    let time = at_most("time over a tenth", whole.best.div_duration_f64(tenth.best), LIMIT);
    time.and(at_most("peak memory over a tenth", whole.bytes as f64 / tenth.bytes as f64, LIMIT))
}

struct Size<Input> {
    size: usize,
    input: Input,
    bytes: usize,
    best: Duration,
}
