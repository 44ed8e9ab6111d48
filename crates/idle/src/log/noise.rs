use wildmatch::WildMatch;

const AGENTS: [&str; 11] = [
    "kube-probe/",
    "Prometheus/",
    "Blackbox Exporter/",
    "GrafanaAgent/",
    "Alloy/",
    "vm_promscrape",
    "ELB-HealthChecker/",
    "Amazon-Route53-Health-Check-Service",
    "GoogleHC/",
    "Envoy/HC",
    "Consul Health Check",
];
const PATHS: [&str; 7] =
    ["/healthz", "/readyz", "/livez", "/health", "/metrics", "/favicon.ico", "/robots.txt"];

/// Tells the requests of probes, scrapers and load balancers from those that mean an application is
/// in use.
#[derive(Clone, Debug, Default)]
pub struct Noise {
    paths: Vec<WildMatch>,
    agents: Vec<String>,
}

impl Noise {
    /// The usual noise, and also paths that match a pattern (`*` and `?`) and agents that contain a
    /// text.
    pub fn with(paths: &[String], agents: &[String]) -> Self {
        // An empty text is part of every agent, and would make each visitor noise.
        let agents = agents.iter().filter(|agent| !agent.trim().is_empty()).cloned().collect();
        Self { paths: paths.iter().map(|path| WildMatch::new(path)).collect(), agents }
    }

    /// Whether a request for `target` (a path or a whole URL, with or without its query) says
    /// nothing about use.
    pub fn covers(&self, target: &str, agent: Option<&str>) -> bool {
        let path = path_of(target);
        let agent = agent.unwrap_or_default();
        // No path is a connection that never asked for anything; `*` is Apache nudging its own
        // workers.
        matches!(path, "" | "*")
            || PATHS.contains(&path)
            || AGENTS.iter().any(|known| starts_with_agent(agent, known))
            || self.paths.iter().any(|pattern| pattern.matches(path))
            || self.agents.iter().any(|text| agent.contains(text))
    }
}

fn path_of(target: &str) -> &str {
    let path = target.split_once('?').map_or(target, |(path, _)| path);
    match path.split_once("://").filter(|_| !path.starts_with('/')) {
        Some((_, rest)) => rest.find('/').map_or("/", |start| &rest[start..]),
        None => path,
    }
}

/// Releases differ in case and in what joins the words, and IIS logs a blank as `+`.
fn starts_with_agent(agent: &str, known: &str) -> bool {
    let joins = |byte| b" -_+".contains(&byte);
    let same = |(a, b): (u8, u8)| a.eq_ignore_ascii_case(&b) || (joins(a) && joins(b));
    agent.len() >= known.len() && agent.bytes().zip(known.bytes()).all(same)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_exact_path_or_the_start_of_the_agent_is_noise() {
        let noise = Noise::default();
        assert!(
            noise.covers("/readyz?verbose", None) && noise.covers("/", Some("kube-probe/1.34"))
        );
        for (target, agent) in
            [("/health/card", ""), ("/?next=/metrics", ""), ("/", "Mozilla (Prometheus/3)")]
        {
            assert!(!noise.covers(target, Some(agent)), "{target} {agent}");
        }
    }

    #[test]
    fn a_whole_url_is_judged_by_its_path_and_an_agent_in_any_spelling() {
        let noise = Noise::default();
        assert!(noise.covers("http://shop.test:80/healthz?full", None));
        for target in ["https://shop.test", "http://healthz", "/go/http://a.test/healthz"] {
            assert!(!noise.covers(target, None), "{target}");
        }
        for agent in ["Blackbox-Exporter/0.28.0", "blackbox_exporter/1", "Blackbox+Exporter/1"] {
            assert!(noise.covers("/", Some(agent)), "{agent}");
        }
    }

    #[test]
    fn more_noise_adds_to_the_usual() {
        let noise = Noise::with(&["/api/*/poll".into()], &["UptimeRobot".into(), String::new()]);
        assert!(noise.covers("/api/v1/poll?x", None) && noise.covers("/healthz", None));
        assert!(noise.covers("/", Some("Mozilla/5.0 (compatible; UptimeRobot/2.0)")));
        assert!(!noise.covers("/api/v1/cart", Some("curl/8")));
    }
}
