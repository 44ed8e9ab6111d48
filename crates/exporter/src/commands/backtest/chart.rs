//! Load, capacity and overload as SVG. Only numbers and fixed words go into it, so nothing needs
//! escaping.

use std::ops::Range;

use jiff::Timestamp;
use leadsman_control::Period;

use leadsman_es_scaling::backtest::Strategy;

use super::report::{MINUTES_A_DAY, Report};

const WIDTH: f64 = 1200.0;
const HEADER: f64 = 84.0;
const PANEL: f64 = 330.0;
const PLOT_X: Range<f64> = 76.0..1170.0;
const PLOT_Y: Range<f64> = 36.0..290.0;
/// A longer trace gets a second panel, with this much of it at full width.
const DETAIL: usize = 4 * MINUTES_A_DAY;

const STYLE: &str = "text{font:13px \
                     system-ui,sans-serif;fill:#444}.title{font-size:18px;font-weight:600;fill:#\
                     111}.caption{font-weight:600}.end{text-anchor:end}.middle{text-anchor:\
                     middle}.grid{stroke:#e3e3e3}.capacity{fill:#cfe3f5;stroke:#4a90cc;\
                     stroke-width:.6}.load{fill:none;stroke:#1b2a3a;stroke-linejoin:round}.\
                     overload{fill:#d7301f}";

/// One horizontal slice of a panel, which stands for one minute or many.
struct Column {
    load: f64,
    capacity: f64,
    overloaded: bool,
}

pub(super) fn draw(report: &Report, node_capacity: f64) -> String {
    let replay = report.own();
    let backtest = report.backtest;
    let minute = |(&load, &capacity): (&f64, &f64)| Column {
        overloaded: load * (1.0 - 1e-9) > capacity,
        load: load * node_capacity,
        capacity: capacity * node_capacity,
    };
    let minutes: Vec<Column> = backtest.load().iter().zip(&replay.capacity).map(minute).collect();
    let mut panels = vec![("The whole trace", 0..minutes.len())];
    if minutes.len() > 2 * DETAIL {
        let overload = |start: &usize| {
            minutes[*start..][..DETAIL].iter().filter(|minute| minute.overloaded).count()
        };
        let start =
            (0..=minutes.len() - DETAIL).step_by(MINUTES_A_DAY).max_by_key(overload).unwrap_or(0);
        let caption = if overload(&start) > 0 {
            "The four days with the most overload"
        } else {
            "Four days at the end"
        };
        panels.push((caption, start..start + DETAIL));
    }

    let height = HEADER + PANEL * panels.len() as f64;
    let left = PLOT_X.start;
    let title = format!(
        "Policy {}: {:.0} node-hours, a saving of {:.1}% against {} size; {} minutes \
         overloaded",
        report.scaling.policy,
        replay.node_hours,
        report.saving(replay),
        if report.baseline() == Strategy::Present { "the present" } else { "a static" },
        replay.minutes_overloaded
    );
    let mut svg = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img">
<title>{title}</title><style>{STYLE}</style><rect width="100%" height="100%" fill="white"/>
<text class="title" x="{left}" y="34">{title}</text>
<g transform="translate({left} 62)">
<path class="load" d="M0 -4h22"/><text x="28">Load</text>
<path class="overload" d="M90 -10h22v12h-22z"/><text x="118">Overload</text>
<path class="capacity" d="M205 -10h22v12h-22z"/>
<text x="233">Capacity: what the serving nodes carry at {}% CPU</text>
</g>
"#,
        report.overload_cpu
    );
    for (position, (caption, range)) in panels.into_iter().enumerate() {
        let start = Period::minutes(range.start as u64).after(report.trace.start());
        let top = HEADER + PANEL * position as f64;
        svg += &format!(
            "<g transform=\"translate(0 {top})\">\n{}</g>\n",
            panel(caption, start, &minutes[range])
        );
    }
    svg + "</svg>\n"
}

fn panel(caption: &str, start: Timestamp, minutes: &[Column]) -> String {
    let (Range { start: left, end: right }, Range { start: top, end: bottom }) = (PLOT_X, PLOT_Y);
    let per_column = minutes.len().div_ceil((right - left) as usize);
    let columns: Vec<Column> = minutes.chunks(per_column).map(busiest).collect();
    let highest = columns
        .iter()
        .map(|column| column.load.max(column.capacity))
        .fold(f64::MIN_POSITIVE, f64::max);
    let x = |minute: usize| {
        left + (right - left) * minute.min(minutes.len()) as f64 / minutes.len() as f64
    };
    let y = |load: f64| bottom - (bottom - top) * load / highest;

    let peaks = if per_column > 1 {
        format!(", by the highest of each {per_column} minutes")
    } else {
        String::new()
    };
    let mut svg =
        format!("<text class=\"caption\" x=\"{left}\" y=\"20\">{caption}{peaks} (UTC)</text>\n");
    for (load, label) in load_ticks(highest) {
        let y = y(load);
        svg += &format!("<path class=\"grid\" d=\"M{left} {y:.1}H{right}\"/>");
        svg += &format!(
            "<text class=\"end\" x=\"{}\" y=\"{:.1}\">{label}</text>\n",
            left - 8.0,
            y + 4.0
        );
    }
    for (minute, label) in time_ticks(start, minutes.len()) {
        let x = x(minute);
        svg += &format!("<path class=\"grid\" d=\"M{x:.1} {top}V{}\"/>", bottom + 5.0);
        svg += &format!(
            "<text class=\"middle\" x=\"{x:.1}\" y=\"{}\">{label}</text>\n",
            bottom + 20.0
        );
    }
    let mut capacity = String::new();
    let mut load = String::new();
    let mut overload = String::new();
    for (at, column) in columns.iter().enumerate() {
        let from = x(at * per_column);
        let to = x((at + 1) * per_column);
        capacity += &format!("V{:.1}H{to:.1}", y(column.capacity));
        load += &format!(" {from:.1},{:.1}", y(column.load));
        if column.overloaded {
            overload +=
                &format!("M{from:.1} {}H{:.1}v8H{from:.1}z", top - 10.0, to.max(from + 2.0));
        }
    }
    svg + &format!(
        "<path class=\"capacity\" d=\"M{left} {bottom}{capacity}V{bottom}z\"/>\n<polyline \
         class=\"load\" points=\"{}\"/>\n<path class=\"overload\" d=\"{overload}\"/>\n",
        load.trim_start()
    )
}

fn busiest(minutes: &[Column]) -> Column {
    Column {
        load: minutes.iter().map(|minute| minute.load).fold(0.0, f64::max),
        capacity: minutes.iter().map(|minute| minute.capacity).fold(0.0, f64::max),
        overloaded: minutes.iter().any(|minute| minute.overloaded),
    }
}

/// Round loads from 0 to `highest`.
fn load_ticks(highest: f64) -> impl Iterator<Item = (f64, String)> {
    let power = 10_f64.powf((highest / 6.0).log10().floor());
    let step = power
        * [1.0, 2.0, 5.0]
            .into_iter()
            .find(|times| highest / (times * power) <= 6.0)
            .unwrap_or(10.0);
    let (unit, suffix) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|it| step >= it.0)
        .unwrap_or((1.0, ""));
    let decimals = (-step.log10().floor()).clamp(0.0, 9.0) as usize;
    let loads =
        (0..=6).map(move |tick| f64::from(tick) * step).filter(move |load| *load <= highest);
    loads.map(move |load| {
        (
            load,
            if load == 0.0 {
                "0".to_owned()
            } else {
                format!("{:.decimals$}{suffix}", load / unit)
            },
        )
    })
}

/// Round times within `minutes` of `start`, as minutes since then.
fn time_ticks(start: Timestamp, minutes: usize) -> impl Iterator<Item = (usize, String)> {
    let within_a_day = [1, 5, 15, 60, 180, 360, 720].into_iter().find(|step| minutes / step < 10);
    let step = within_a_day.unwrap_or_else(|| minutes.div_ceil(10 * MINUTES_A_DAY) * MINUTES_A_DAY);
    let first =
        (-start.as_second().div_euclid(60)).rem_euclid(step.min(MINUTES_A_DAY) as i64) as usize;
    let format = if within_a_day.is_some() { "%a %-d %b %R" } else { "%-d %b %Y" };
    let label =
        move |minute| Period::minutes(minute as u64).after(start).strftime(format).to_string();
    (first..minutes - minutes / 50).step_by(step).map(move |minute| (minute, label(minute)))
}
