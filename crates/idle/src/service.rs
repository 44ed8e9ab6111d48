//! How requests reach an application, and whether the waker could take them in its place.

use std::{collections::HashMap, net::IpAddr};

use leadsman_control::Labels;

pub(crate) const AWS_IP_TARGETS: &str = "an AWS load balancer with IP targets";
pub(crate) const GKE_NEG: &str = "a GKE network endpoint group";
pub(crate) const F5_NGINX: &str = "F5's NGINX Ingress Controller";

const PLAIN_HTTP: [&str; 3] = ["http", "ws", "kubernetes.io/ws"];
/// Words in a port's name that mean TLS, HTTP/2 without it, or another protocol altogether.
const OTHER_PROTOCOLS: &str = "https tls ssl wss grpc h2c http2 tcp udp ssh sql mysql postgres \
                               postgresql redis mongo mongodb amqp mqtt kafka ldap smtp jmx";
const OTHER_PORTS: [u16; 17] = [
    22, 25, 53, 389, 443, 636, 1433, 1883, 3306, 5432, 5672, 6379, 8443, 9092, 11211, 27017, 50051,
];

/// A Service that selects pods.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Service {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Its `uid`, so that a route is deleted with it.
    pub uid: String,
    /// The labels of its pods.
    pub selector: Labels,
    /// Its ports.
    pub ports: Vec<ServicePort>,
    /// It has no cluster IP.
    pub headless: bool,
    /// A traffic policy keeps requests on the node that they reach.
    pub node_local: bool,
    /// Its first IP family is IPv6.
    pub ipv6: bool,
    /// Its type is `NodePort` or `LoadBalancer`.
    pub has_node_ports: bool,
    /// The load balancer that sends its traffic straight to the pods.
    pub load_balancer: Option<&'static str>,
    /// GKE's ingress would do that, if it has an Ingress for it.
    pub neg_for_ingress: bool,
    /// What is wrong with its `leadsman/` annotations.
    pub annotation_problems: Vec<String>,
}

/// One port of a Service.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ServicePort {
    /// Its name; empty if it is the only one and has none.
    pub name: String,
    /// Its number on the Service.
    pub number: u16,
    /// Its port on the pods.
    pub target: TargetPort,
    /// Its `appProtocol`, or its `protocol` if that is not TCP.
    pub protocol: Option<String>,
}

/// A port on a pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TargetPort {
    /// By number.
    Number(u16),
    /// By the name of a container's port.
    Name(String),
}

/// An Ingress's way to a Service.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Backend {
    /// The namespace of both.
    pub namespace: String,
    /// The Service's name.
    pub service: String,
    /// The host, such as `a.example` or `*.example`; empty for any.
    pub host: String,
    /// The ingress is told to speak plain HTTP to it, or is told nothing.
    pub plain_http: bool,
    /// The ingress changes the path on the way.
    pub rewrites: bool,
    /// The Ingress's class; empty for the default one.
    pub class: String,
    /// The controller that its annotations show to send traffic straight to the pods.
    pub load_balancer: Option<&'static str>,
    /// F5's controller is told to use the cluster IP.
    pub uses_cluster_ip: bool,
}

/// An EndpointSlice that sends a Service's traffic to the waker.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Route {
    /// The Service's namespace.
    pub namespace: String,
    /// The Service's name.
    pub service: String,
    /// The slice's `resourceVersion`; empty if it does not exist yet.
    pub version: String,
    /// The waker's address.
    pub address: Option<IpAddr>,
    /// The waker's port for each of the Service's, by name.
    pub ports: Vec<(String, u16)>,
    /// The install that made it. The first release did not say.
    pub install: Option<String>,
}

/// Why the waker could not answer in an application's place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// No request could ever reach the waker.
    #[error("no Service selects its pods")]
    NoService,
    /// Clients connect to the pods by their own addresses.
    #[error("Service {0} is headless")]
    Headless(String),
    /// The waker would take requests that another workload can answer.
    #[error("Service {0} also selects another workload's pods")]
    Shared(String),
    /// The error backend gets only HTTP/1 without TLS.
    #[error(
        "port {1} of Service {0} does not look like plain HTTP (if it is, give it `appProtocol: \
         http`)"
    )]
    NotHttp(String, u16),
    /// An ingress would speak TLS or gRPC to the error backend.
    #[error("an Ingress does not speak plain HTTP to Service {0}")]
    IngressNotHttp(String),
    /// The waker is not on every node.
    #[error("Service {0} has a Local traffic policy")]
    NodeLocal(String),
    /// An EndpointSlice has one IP family.
    #[error("Service {0} is of another IP family than the waker's address")]
    OtherFamily(String),
    /// The error backend hears only from an ingress.
    #[error("it is woken by the error backend, and no Ingress leads to it")]
    NoIngress,
    /// The waker would stop with it.
    #[error("Leadsman itself runs in it")]
    HostsTheWaker,
    /// The range is used up.
    #[error("the waker has no free port; widen `idle.waker.ports`")]
    NoFreePort,
    /// The waker takes only TCP.
    #[error("port {1} of Service {0} is not TCP (to leave it out, list it under `ignorePorts`)")]
    NotTcp(String, u16),
    /// Traffic does not follow the Service's EndpointSlices.
    #[error("Service {0} is behind {1}, which ignores Leadsman's EndpointSlice")]
    IgnoresEndpointSlice(String, &'static str),
}

impl Service {
    /// A Service with this annotation set to `ignore` is treated as if it were not there.
    pub const ANNOTATION: &str = "leadsman/idle";

    /// A Service with a cluster IP.
    pub fn new(namespace: &str, name: &str, selector: Labels, ports: Vec<ServicePort>) -> Self {
        let namespace = namespace.to_owned();
        let name = name.to_owned();
        let uid = String::new();
        Self {
            namespace,
            name,
            uid,
            selector,
            ports,
            headless: false,
            node_local: false,
            ipv6: false,
            has_node_ports: false,
            load_balancer: None,
            neg_for_ingress: false,
            annotation_problems: Vec::new(),
        }
    }

    pub(crate) fn selects(&self, pod_labels: &Labels) -> bool {
        self.selector.iter().all(|(key, value)| pod_labels.get(key) == Some(value))
    }

    pub(crate) fn obstacle(&self, waker: Option<IpAddr>) -> Option<Obstacle> {
        let name = || self.name.clone();
        if self.headless {
            Some(Obstacle::Headless(name()))
        } else if let Some(balancer) = self.load_balancer {
            Some(Obstacle::IgnoresEndpointSlice(name(), balancer))
        } else if self.node_local {
            Some(Obstacle::NodeLocal(name()))
        } else {
            waker.is_some_and(|ip| ip.is_ipv6() != self.ipv6).then(|| Obstacle::OtherFamily(name()))
        }
    }
}

impl ServicePort {
    /// A TCP port that does not state its protocol.
    pub fn new(name: &str, number: u16, target: TargetPort) -> Self {
        Self { name: name.to_owned(), number, target, protocol: None }
    }

    pub(crate) fn is_tcp(&self) -> bool {
        !matches!(self.protocol.as_deref(), Some("UDP" | "SCTP"))
    }

    /// Whether `name` is its name or number, on the Service or on the pods.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        let number = name.parse().ok();
        self.name == name
            || number == Some(self.number)
            || match &self.target {
                TargetPort::Name(target) => target == name,
                TargetPort::Number(target) => number == Some(*target),
            }
    }

    /// Kubernetes need not be told a port's protocol, so this goes by custom where it is not.
    pub(crate) fn is_plain_http(&self) -> bool {
        if let Some(protocol) = &self.protocol {
            return PLAIN_HTTP.iter().any(|plain| protocol.eq_ignore_ascii_case(plain));
        }
        let (target_name, target_number) = match &self.target {
            TargetPort::Name(name) => (name.as_str(), self.number),
            TargetPort::Number(number) => ("", *number),
        };
        let words =
            || self.name.split('-').chain(target_name.split('-')).filter(|word| !word.is_empty());
        let is_other =
            |word| word != "http" && OTHER_PROTOCOLS.split(' ').any(|other| other == word);
        let says_http = words().any(|word| word == "http");
        !words().any(|word| is_other(word) && !(says_http && word == "tcp"))
            && (says_http
                || !(OTHER_PORTS.contains(&self.number) || OTHER_PORTS.contains(&target_number)))
    }
}

impl Backend {
    /// Plain HTTP for `host` to a Service.
    pub fn new(namespace: &str, service: &str, host: &str) -> Self {
        Self {
            namespace: namespace.to_owned(),
            service: service.to_owned(),
            host: host.to_owned(),
            plain_http: true,
            rewrites: false,
            class: String::new(),
            load_balancer: None,
            uses_cluster_ip: false,
        }
    }

    /// The controller that serves this Ingress, if it is one that sends traffic only to pods.
    pub(crate) fn direct_controller(
        &self,
        service: &Service,
        controllers: &HashMap<String, String>,
    ) -> Option<&'static str> {
        let controller = controllers.get(&self.class).map_or("", String::as_str);
        let is_gke = match self.class.as_str() {
            "" => controller.is_empty(),
            class => class == "gce" || class == "gce-internal",
        };
        let found = match controller {
            "nginx.org/ingress-controller" => Some(F5_NGINX),
            "eks.amazonaws.com/alb" => Some(AWS_IP_TARGETS),
            // Instance targets need node ports.
            "ingress.k8s.aws/alb" if !service.has_node_ports => Some(AWS_IP_TARGETS),
            _ if is_gke && service.neg_for_ingress => Some(GKE_NEG),
            // Annotations outlive a move to another controller.
            "" | "ingress.k8s.aws/alb" => self.load_balancer,
            _ => None,
        };
        found.filter(|found| !(*found == F5_NGINX && self.uses_cluster_ip))
    }
}

impl Route {
    /// The EndpointSlice's name.
    pub fn name(&self) -> String {
        format!("{}-leadsman", self.service)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_plain_http_unless_something_says_otherwise() {
        for (name, number, target, protocol, plain) in [
            ("", 80, 8080, None, true),
            ("tcp-http", 443, 8888, None, true),
            ("https", 8000, 8000, None, false),
            ("grpc-api", 80, 80, None, false),
            ("", 80, 8443, None, false),
            ("db", 5432, 5432, None, false),
            ("https", 443, 443, Some("HTTP"), true),
            ("http", 80, 80, Some("kubernetes.io/h2c"), false),
        ] {
            let mut port = ServicePort::new(name, number, TargetPort::Number(target));
            port.protocol = protocol.map(str::to_owned);
            assert_eq!(port.is_plain_http(), plain, "{port:?}");
        }
    }
}
