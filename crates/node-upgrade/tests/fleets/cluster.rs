//! A small untidy cluster with a scheduler of its own, which picks at random among the nodes that
//! Kubernetes' filters allow.

use std::collections::BTreeSet;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Host,
    Zone,
}

#[derive(Clone, Debug)]
pub struct Machine {
    pub zone: usize,
    pub cpu: u64,
    pub memory: u64,
    pub has_ssd: bool,
    pub cordoned: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct SpreadRule {
    pub scope: Scope,
    pub max_skew: usize,
    pub honors_taints: bool,
}

#[derive(Clone, Debug, Default)]
pub struct App {
    pub replicas: usize,
    pub cpu: u64,
    pub memory: u64,
    pub needs_ssd: bool,
    pub port: Option<u16>,
    /// The application that it keeps away from, which may be itself.
    pub apart: Option<(usize, Scope)>,
    /// Another application that it must be near.
    pub near: Option<(usize, Scope)>,
    pub spread: Vec<SpreadRule>,
    pub tolerates_all: bool,
    pub max_unavailable: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub id: usize,
    pub app: usize,
    pub machine: Option<usize>,
    pub ready: bool,
}

#[derive(Clone, Debug)]
pub struct Cluster {
    pub machines: Vec<Machine>,
    pub apps: Vec<App>,
    pub pods: Vec<Instance>,
    pub random: Rng,
    next_id: usize,
}

impl Cluster {
    pub fn random(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let zones = random.usize(2..=3);
        let machine = |number: usize| Machine {
            zone: number % zones,
            cpu: 1000 * random.u64(2..=6),
            memory: 1000 * random.u64(2..=6),
            has_ssd: random.bool(),
            cordoned: false,
        };
        let machines: Vec<_> = (0..4 + seed as usize % 5).map(machine).collect();
        let count = random.usize(4..=2 * machines.len());
        let apps = (0..count).map(|number| random_app(number, &mut random)).collect();
        let mut cluster = Self { machines, apps, pods: Vec::new(), random, next_id: 0 };
        for app in 0..count {
            (0..cluster.apps[app].replicas).for_each(|_| cluster.create(app));
        }
        cluster.tick();
        cluster.tick();
        cluster.pods.retain(|pod| pod.ready);
        (0..count).for_each(|app| cluster.apps[app].replicas = cluster.ready(app));
        cluster
    }

    fn create(&mut self, app: usize) {
        self.pods.push(Instance { id: self.next_id, app, machine: None, ready: false });
        self.next_id += 1;
    }

    pub fn ready(&self, app: usize) -> usize {
        self.pods.iter().filter(|pod| pod.app == app && pod.ready).count()
    }

    pub fn disruptions_allowed(&self, app: usize) -> Option<usize> {
        let App { replicas, max_unavailable, .. } = self.apps[app];
        Some((self.ready(app) + max_unavailable?).saturating_sub(replicas))
    }

    /// The eviction API, and the controller that replaces the pod.
    pub fn evict(&mut self, id: usize) {
        let Some(position) = self.pods.iter().position(|pod| pod.id == id) else { return };
        let Instance { app, ready, .. } = self.pods[position];
        if !ready || self.disruptions_allowed(app) != Some(0) {
            self.pods.remove(position);
            self.create(app);
        }
    }

    /// Pods that have a node get ready, and the others are scheduled in any order.
    pub fn tick(&mut self) {
        self.pods.iter_mut().for_each(|pod| pod.ready = pod.machine.is_some());
        let mut waiting: Vec<_> = (0..self.pods.len()).filter(|at| !self.pods[*at].ready).collect();
        self.random.shuffle(&mut waiting);
        for position in waiting {
            let app = self.pods[position].app;
            let feasible: Vec<_> =
                (0..self.machines.len()).filter(|it| self.fits(app, *it)).collect();
            self.pods[position].machine = self.random.choice(feasible);
        }
    }

    fn domain(&self, machine: usize, scope: Scope) -> usize {
        if scope == Scope::Zone { self.machines[machine].zone } else { machine }
    }

    /// The application and the machine of each scheduled pod.
    fn placed(&self) -> impl Iterator<Item = (usize, usize)> {
        self.pods.iter().filter_map(|pod| Some((pod.app, pod.machine?)))
    }

    fn fits(&self, number: usize, at: usize) -> bool {
        let app = &self.apps[number];
        let machine = &self.machines[at];
        let here = || self.placed().filter(|(_, on)| *on == at).map(|(app, _)| &self.apps[app]);
        let is_beside = |other: usize, scope| {
            self.placed()
                .any(|(app, on)| app == other && self.domain(on, scope) == self.domain(at, scope))
        };
        let repels = |(other, theirs): (usize, &App)| {
            theirs.apart.is_some_and(|(from, scope)| from == number && is_beside(other, scope))
        };
        (!machine.cordoned || app.tolerates_all)
            && (machine.has_ssd || !app.needs_ssd)
            && here().map(|it| it.cpu).sum::<u64>() + app.cpu <= machine.cpu
            && here().map(|it| it.memory).sum::<u64>() + app.memory <= machine.memory
            && (app.port.is_none() || here().all(|it| it.port != app.port))
            && app.near.is_none_or(|(other, scope)| is_beside(other, scope))
            && !app.apart.is_some_and(|(other, scope)| is_beside(other, scope))
            && !self.apps.iter().enumerate().any(repels)
            && app.spread.iter().all(|rule| self.keeps_spread(number, at, rule))
    }

    fn keeps_spread(&self, number: usize, at: usize, rule: &SpreadRule) -> bool {
        let app = &self.apps[number];
        let is_counted = |at: usize| {
            let machine = &self.machines[at];
            (machine.has_ssd || !app.needs_ssd)
                && (!rule.honors_taints || !machine.cordoned || app.tolerates_all)
        };
        let pods_in = |domain: usize| {
            let own = self.placed().filter(|(app, on)| *app == number && is_counted(*on));
            own.filter(|(_, on)| self.domain(*on, rule.scope) == domain).count()
        };
        let counted = (0..self.machines.len()).filter(|at| is_counted(*at));
        let domains: BTreeSet<_> = counted.map(|at| self.domain(at, rule.scope)).collect();
        let least = domains.into_iter().map(pods_in).min().unwrap_or(0);
        pods_in(self.domain(at, rule.scope)) < least + rule.max_skew
    }
}

fn random_app(number: usize, random: &mut Rng) -> App {
    let scope = |random: &mut Rng| if random.bool() { Scope::Host } else { Scope::Zone };
    let mut app = App {
        replicas: random.usize(1..=4),
        cpu: [100, 100, 250, 500, 1200][random.usize(..5)],
        memory: [100, 100, 250, 500, 1200][random.usize(..5)],
        needs_ssd: random.u8(..8) == 0,
        port: (random.u8(..8) == 0).then(|| random.u16(80..=81)),
        tolerates_all: random.u8(..20) == 0,
        max_unavailable: [None, None, Some(1), Some(2)][random.usize(..4)],
        ..App::default()
    };
    match random.u8(..40) {
        0..4 => app.apart = Some((number, scope(random))),
        4..6 => app.apart = Some((random.usize(..=number), scope(random))),
        6..8 if number > 0 => app.near = Some((random.usize(..number), scope(random))),
        8 => app.max_unavailable = Some(0),
        _ => {}
    }
    for scope in [Scope::Zone, Scope::Host] {
        if random.u8(..6) == 0 {
            let max_skew = random.usize(1..=2);
            app.spread.push(SpreadRule { scope, max_skew, honors_taints: random.bool() });
        }
    }
    app
}
