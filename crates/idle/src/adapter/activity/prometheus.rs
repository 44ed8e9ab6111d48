//! Activity from a PromQL query.

use std::collections::HashMap;

use leadsman_clients::{Error, prometheus::PrometheusClient};

use super::age::age;
use crate::{Activity, App, AppId, PromQl, ServicePort};

/// The values of a query's series, by whose they are.
#[derive(Default)]
struct Values<'a> {
    by_service: HashMap<(&'a str, &'a str), Vec<f64>>,
    /// By `NAMESPACE-SERVICE-PORT`. Since names hold dashes too, PromQL cannot take that apart.
    by_upstream: HashMap<&'a str, Vec<f64>>,
}

/// `due` has each application with its group.
pub(super) async fn ask(
    PromQl { uri, query }: &PromQl,
    due: &[(&App<'_>, &[App<'_>])],
) -> Result<Vec<(AppId, Activity)>, Error> {
    let uri = uri.parse().map_err(|_| Error::Setup("its `uri` is not a URL".to_owned()))?;
    let result = PrometheusClient::new(uri)?.instant(query).await?;
    let mut values = Values::default();
    for series in &result {
        let label = |name: &str| series.labels.get(name).map(String::as_str);
        if let (Some(service), Some((_, value))) = (label("service"), series.points.last()) {
            values.add(label("namespace"), service, *value);
        }
    }
    let each =
        due.iter().map(|(app, group)| (app.workload.id.clone(), values.activity(app, group)));
    Ok(each.collect())
}

/// For the Gateway API, Traefik puts the protocol before the port's number.
fn spellings(port: &ServicePort) -> impl Iterator<Item = String> {
    let numbered = ["", "http-", "https-", "h2c-"].map(|start| format!("{start}{}", port.number));
    numbered.into_iter().chain([port.name.clone()])
}

impl<'a> Values<'a> {
    fn add(&mut self, namespace: Option<&'a str>, service: &'a str, value: f64) {
        let Some((upstream, provider)) = service.split_once('@') else {
            let key = (namespace.unwrap_or_default(), service);
            return self.by_service.entry(key).or_default().push(value);
        };
        // For the Gateway API, Traefik may put the route's name first.
        let ends = upstream.match_indices('-').map(|(at, _)| &upstream[at + 1..]);
        for name in ends.filter(|_| provider == "kubernetesgateway").chain([upstream]) {
            self.by_upstream.entry(name).or_default().push(value);
        }
    }

    fn of(&self, app: &App<'_>) -> Vec<f64> {
        let mut values = Vec::new();
        for service in &app.services {
            let namespace = service.namespace.as_str();
            let name = service.name.as_str();
            values.extend(self.by_service.get(&(namespace, name)).into_iter().flatten());
            for port in service.ports.iter().flat_map(spellings) {
                let upstream = format!("{namespace}-{name}-{port}");
                values.extend(self.by_upstream.get(upstream.as_str()).into_iter().flatten());
            }
        }
        values
    }

    /// An ingress has series only for the members that it leads to, so the others take the group's.
    fn activity(&self, app: &App<'_>, group: &[App<'_>]) -> Activity {
        let mut values = self.of(app);
        if values.is_empty() {
            values.extend(group.iter().flat_map(|member| self.of(member)));
        }
        let unknown = |cause: &str| Activity::Unknown(cause.to_owned());
        match values.into_iter().map(age).min() {
            Some(Some(quiet)) => Activity::Quiet(quiet),
            Some(None) => unknown(
                "the query gives NaN, infinity or a timestamp for it, and not an age in seconds",
            ),
            None => unknown("the query has no series with its `namespace` and `service`"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::*;

    fn seconds(namespace: Option<&str>, service: &str, value: f64) -> Option<u64> {
        let (world, _) = world(["pr-7"]);
        let config = config();
        let apps = world.snapshot().apps(&config);
        let mut values = Values::default();
        values.add(namespace, service, value);
        values.activity(&apps[0], &apps).quiet().map(|quiet| quiet.as_secs())
    }

    #[test]
    fn only_an_age_counts() {
        let web = |value| seconds(Some("pr-7"), "web", value);
        assert_eq!([web(90.5), web(-2.0)], [Some(90), Some(0)]);
        for value in [f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1_772_356_500.0, 1.8e12] {
            assert_eq!(web(value), None, "{value}");
        }
    }

    #[test]
    fn traefiks_names_need_no_namespace() {
        for name in [
            "pr-7-web-80@kubernetes",
            "pr-7-web-http-80@kubernetesgateway",
            "route-svc-pr-7-web-http@kubernetesgateway",
        ] {
            assert_eq!(seconds(None, name, 5.0), Some(5), "{name}");
        }
        assert_eq!(seconds(None, "old-pr-7-web-80@kubernetes", 5.0), None);
    }
}
