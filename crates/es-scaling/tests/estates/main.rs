//! The policies on seeded estates. The allocator, the CPU and hindsight share no code with them.

mod allocator;
mod estate;

use std::collections::VecDeque;

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_es_scaling::{
    Advisor, CpuSample, Direction, Index, Nodes, PodCpu, Replicas, Scaling, Situation,
};
use serde_json::json;

use self::{
    allocator::Allocator,
    estate::{BASE, Estate, MOST_REPLICAS},
};

const TARGET: f64 = 0.75;
const OVERLOAD: f64 = 0.8;
/// The minutes until added nodes and replicas serve.
const DELAY: usize = 10;

/// The nodes, and the replicas of the indices that have a load.
type Size = (u32, Vec<u32>);

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    node_minutes: f64,
    overloaded: f64,
    moves: f64,
}

/// `rule` is given the minute, the size asked for, and the CPU of each node that serves.
fn replay(
    estate: &Estate,
    first: Size,
    mut rule: impl FnMut(usize, &Size, &[f64]) -> Option<Size>,
) -> Tally {
    let mut allocator = Allocator::new(estate.indices.len(), 1);
    let mut tally = Tally::default();
    let mut asked = first.clone();
    let mut serving = (0, Vec::new());
    let mut coming = VecDeque::from([(0, first)]);
    for (minute, loads) in estate.loads.iter().enumerate() {
        while let Some((_, size)) = coming.pop_front_if(|(due, _)| *due <= minute) {
            serving = size;
            let copies = estate.indices.iter().enumerate().map(|(at, index)| {
                index.primaries * (serving.1.get(at).unwrap_or(&index.replicas) + 1)
            });
            allocator.balance(serving.0 as usize, &Vec::from_iter(copies));
        }
        let mut cpu = vec![BASE; serving.0 as usize];
        for (at, load) in loads.iter().enumerate() {
            let cost = load.of_one_copy(estate.indices[at].primaries, serving.1[at]);
            cpu.iter_mut().zip(&allocator.held[at]).for_each(|(it, n)| *it += f64::from(*n) * cost);
        }
        tally.overloaded += f64::from(cpu.iter().any(|cpu| *cpu > OVERLOAD));
        if let Some(size) = rule(minute, &asked, &cpu).filter(|it| *it != asked) {
            let adds = size.0 > asked.0 || size.1.iter().zip(&asked.1).any(|(to, was)| to > was);
            let due = coming.back().map_or(0, |(due, _)| *due);
            coming.push_back((due.max(minute + if adds { DELAY } else { 1 }), size.clone()));
            asked = size;
            tally.moves += 1.0;
        }
        tally.node_minutes += f64::from(asked.0.max(serving.0));
    }
    tally
}

/// Leadsman, which sees CPU capped at 100% and, unless it is blind, each index's share of that.
fn policy(estate: &Estate, policy: &str, is_blind: bool) -> Tally {
    let scaling = json!({
        "policy": policy, "targetCPU": 100.0 * TARGET, "maxReplicas": 200,
        "scaleUpCPUBoundary": 60, "scaleDownCPUBoundary": 30,
        "indices": [{"match": "busy-*", "minIndexReplicas": 1, "maxIndexReplicas": MOST_REPLICAS}],
    });
    let scaling: Scaling = serde_json::from_value(scaling).unwrap();
    let first = estate.smallest_size(0, TARGET);
    let indices = estate.indices.iter().enumerate().map(|(at, it)| {
        Index::new(&it.name, it.primaries, Replicas(*first.1.get(at).unwrap_or(&it.replicas)))
    });
    let mut situation = Situation::new(Nodes(first.0), indices.collect());
    let mut advisor = Advisor::default();
    let start: Timestamp = "2026-03-02T00:00Z".parse().unwrap();
    replay(estate, first, |minute, asked, cpu| {
        let now = Period::minutes(minute as u64).after(start);
        let seen = cpu.iter().map(|cpu| cpu.min(1.0)).sum::<f64>() / cpu.iter().sum::<f64>();
        for (index, load) in situation.indices.iter_mut().zip(&estate.loads[minute]) {
            index.search_load = (!is_blind).then_some(seen * load.search);
            index.indexing_load = (!is_blind).then_some(seen * load.indexing);
        }
        let pods = cpu.iter().map(|it| PodCpu::Measured { percent: 100.0 * it.min(1.0), at: now });
        let decision = advisor.advise(&scaling, &situation, CpuSample::of(pods, now), now);
        (decision.direction != Direction::None).then(|| {
            decision.apply_to(&mut situation);
            advisor.record_move(decision.direction, now);
            let replicas = situation.indices.iter().take(asked.1.len()).map(|it| it.replicas.0);
            (decision.nodes.0, replicas.collect())
        })
    })
}

/// Kubernetes' rule on the mean CPU. It cannot change replicas, so those suit the peak throughout.
fn hpa(estate: &Estate, peak: Size) -> Tally {
    let fewest = peak.1.iter().max().unwrap() + 1;
    let mut wishes = VecDeque::new();
    replay(estate, peak, |_, asked, cpu| {
        let needed = cpu.iter().map(|cpu| cpu.min(1.0)).sum::<f64>() / TARGET;
        let is_near = (needed / cpu.len() as f64 - 1.0).abs() <= 0.1;
        let wish = if is_near { asked.0 } else { (needed.ceil() as u32).max(fewest) };
        wishes.push_front(wish);
        wishes.truncate(6);
        Some((wish.max(asked.0.min(*wishes.iter().max()?)), asked.1.clone()))
    })
}

/// What each rule costs over hindsight, its percentage of minutes overloaded, and its moves a day.
fn compare(seeds: std::ops::Range<u64>, days: usize, rules: &[&str]) -> Vec<[f64; 3]> {
    let minutes = days * 1440;
    let mut hindsight = 0.0;
    let mut even = 0.0;
    let mut tallies = vec![Vec::new(); rules.len()];
    for seed in seeds.clone() {
        let estate = Estate::new(seed, days);
        let sizes: Vec<Size> = (0..minutes).map(|at| estate.smallest_size(at, OVERLOAD)).collect();
        let ahead = |at: usize| sizes[at..].iter().take(DELAY + 1).map(|it| it.0).max().unwrap();
        let own: f64 = (0..minutes).map(|at| f64::from(ahead(at))).sum();
        hindsight += own;
        let load =
            |it: &Vec<estate::Load>| it.iter().map(|it| it.search + it.indexing).sum::<f64>();
        even += estate.loads.iter().map(|it| (load(it) / (OVERLOAD - BASE)).ceil()).sum::<f64>();
        for (rule, all) in rules.iter().zip(&mut tallies) {
            let tally = match *rule {
                "hpa" => hpa(&estate, sizes.iter().max().unwrap().clone()),
                "blind" => policy(&estate, "forecast", true),
                name => policy(&estate, name, false),
            };
            all.push((tally, own));
        }
    }
    println!("hindsight takes {:.3} times the nodes of a perfectly even spread", hindsight / even);
    let all_minutes = (minutes * seeds.count()) as f64;
    let figures = rules.iter().zip(tallies).map(|(rule, all)| {
        let sum = |of: fn(&Tally) -> f64| all.iter().map(|(it, _)| of(it)).sum::<f64>();
        let cost = sum(|it| it.node_minutes) / hindsight;
        let overloaded = 100.0 * sum(|it| it.overloaded) / all_minutes;
        let moves = 1440.0 * sum(|it| it.moves) / all_minutes;
        let dearest = all.iter().map(|(it, own)| it.node_minutes / own).fold(0.0, f64::max);
        let worst = all.iter().map(|(it, _)| it.overloaded).fold(0.0, f64::max) / minutes as f64;
        println!(
            "{rule}: {cost:.3} times hindsight (at worst {dearest:.3}), overloaded in \
             {overloaded:.3}% of minutes (at worst {:.2}%), {moves:.1} moves a day",
            100.0 * worst
        );
        [cost, overloaded, moves]
    });
    figures.collect()
}

#[test]
fn the_forecast_keeps_the_busiest_node_cool_only_if_it_knows_where_the_load_is() {
    let figures = compare(0..2, 2, &["forecast", "blind"]);
    let [[cost, overloaded, _], [blind_cost, blind_overloaded, _]] = figures[..] else { panic!() };
    assert!(cost < 1.2 && overloaded < 0.5, "{figures:?}");
    assert!(blind_cost > 1.25 || blind_overloaded > 5.0, "{figures:?}");
}

#[test]
#[ignore = "takes minutes even with --release"]
fn on_200_estates_the_forecast_is_near_hindsight() {
    let [cost, overloaded, _] = compare(0..200, 7, &["forecast", "target", "ladder", "hpa"])[0];
    assert!(cost <= 1.15 && overloaded <= 0.5);
}
