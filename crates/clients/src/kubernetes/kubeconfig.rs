//! Finds the cluster once, and then stays with it.

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use kube::{
    Client, Config,
    client::AuthError,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::{Error, error::root_cause};

/// How long a connection, the start of a reply, or a pause in a reply may take.
pub(super) const TIMEOUT: Duration = Duration::from_secs(10);

/// The cluster that was found at the start. Later readings of the kubeconfig give only credentials.
pub(super) struct PinnedCluster {
    /// `None` for the pod's service account.
    context: Option<String>,
    /// The last reading that led to this cluster, so that a CA can be rotated in two steps.
    known: Mutex<Config>,
    has_warned: AtomicBool,
}

impl PinnedCluster {
    /// The named context; or else the current one, and failing that the pod's service account.
    pub(super) async fn find(context: Option<&str>) -> Result<Self, Error> {
        let (context, first) = match from_kubeconfig(context).await {
            Ok((context, config)) => (Some(context), config),
            Err(cause) if context.is_some() => return Err(Error::Setup(cause)),
            Err(cause) => {
                let neither = format!("no usable kubeconfig or service account: {cause}");
                (None, Config::incluster().map_err(|_| Error::Setup(neither))?)
            }
        };
        Ok(Self { context, known: Mutex::new(first), has_warned: AtomicBool::new(false) })
    }

    pub(super) fn context(&self) -> Option<&str> {
        self.context.as_deref()
    }

    pub(super) fn server(&self) -> String {
        let url = self.known().cluster_url.to_string().parse();
        url.map(|url| crate::without_secrets(&url).into()).unwrap_or_default()
    }

    pub(super) async fn connect(&self) -> Result<Client, Error> {
        let config = self.known().clone();
        client(config).await
    }

    /// New connections, with the credentials that the context has now if it still leads to the
    /// same cluster.
    pub(super) async fn reconnect(&self) -> Result<Client, Error> {
        let Some(context) = self.context() else { return self.connect().await };
        match from_kubeconfig(Some(context)).await {
            Ok((_, now)) if is_same_cluster(&self.known(), &now) => *self.known() = now,
            _ if self.has_warned.swap(true, Ordering::Relaxed) => {}
            _ => tracing::warn!(
                context,
                server = self.server(),
                "the kubeconfig's context no longer leads to this cluster; Leadsman stays with it \
                 until it is restarted"
            ),
        }
        self.connect().await
    }

    fn known(&self) -> MutexGuard<'_, Config> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Tunnels put different clusters at one address, so the CA counts too. While a CA is rotated, the
/// old and the new bundle have a certificate in common.
fn is_same_cluster(first: &Config, now: &Config) -> bool {
    let same_ca = match (&first.root_cert, &now.root_cert) {
        (Some(first), Some(now)) => first.iter().any(|certificate| now.contains(certificate)),
        (first, now) => first == now,
    };
    same_ca
        && first.cluster_url == now.cluster_url
        && first.tls_server_name == now.tls_server_name
        && first.proxy_url == now.proxy_url
}

async fn from_kubeconfig(context: Option<&str>) -> Result<(String, Config), String> {
    let file = Kubeconfig::read().map_err(first_line)?;
    let name = context.or(file.current_context.as_deref()).filter(|name| !name.is_empty());
    let name = name.ok_or("the kubeconfig has no current context; give --context")?.to_owned();
    let known: Vec<&str> = file.contexts.iter().map(|context| context.name.as_str()).collect();
    if !known.contains(&name.as_str()) {
        return Err(format!(
            "the kubeconfig has no context `{name}`; it has: {}",
            known.join(", ")
        ));
    }
    let options = KubeConfigOptions { context: Some(name.clone()), ..KubeConfigOptions::default() };
    Ok((name, Config::from_custom_kubeconfig(file, &options).await.map_err(first_line)?))
}

/// A YAML error goes on to quote the file, tokens and all.
fn first_line(error: impl ToString) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

async fn client(mut config: Config) -> Result<Client, Error> {
    // Retries would hide the 429 of a refused eviction.
    config.default_retry = false;
    config.connect_timeout = Some(TIMEOUT);
    // As with kubectl, only a proxy that the kubeconfig itself names is used for this machine.
    let names_it = |key| std::env::var(key).is_ok_and(|url| url.parse().ok() == config.proxy_url);
    let is_local =
        config.cluster_url.to_string().parse().is_ok_and(|url| crate::is_this_machine(&url));
    if is_local && ["HTTPS_PROXY", "https_proxy"].into_iter().any(names_it) {
        config.proxy_url = None;
    }
    // Building a client runs the credential plugin, and waits for it.
    let building = tokio::task::spawn_blocking(move || {
        let plugin = config.auth_info.exec.as_ref().and_then(|exec| exec.command.clone());
        Client::try_from(config).map_err(|error| setup_error(&error, plugin.as_deref()))
    });
    building.await.map_err(|error| Error::Setup(error.to_string()))?
}

fn setup_error(error: &kube::Error, plugin: Option<&str>) -> Error {
    let cause = match error {
        // These quote the proxy's URL, password and all.
        kube::Error::ProxyProtocolUnsupported { .. }
        | kube::Error::ProxyProtocolDisabled { .. } => {
            "the URL of the proxy to Kubernetes must begin with http://, https:// or socks5://"
                .to_owned()
        }
        _ if root_cause(error).contains("UnsupportedCertVersion") => {
            "a certificate in the kubeconfig is X.509 version 1, which cannot be used for \
             Kubernetes; issue it again with an extension, as `openssl x509 -req -extfile` does"
                .to_owned()
        }
        _ => format!("no usable kubeconfig or service account: {}", root_cause(error)),
    };
    credential_error(error, plugin).unwrap_or(Error::Setup(cause))
}

/// The failure of a credential plugin or an OIDC provider. What they printed may hold a token, so
/// it is never quoted.
pub(super) fn credential_error(error: &kube::Error, plugin: Option<&str>) -> Option<Error> {
    let mut causes =
        std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    let plugin = match plugin {
        Some(name) => format!("the kubeconfig's exec plugin `{name}`"),
        None => "the kubeconfig's exec plugin".to_owned(),
    };
    Some(Error::Setup(match causes.find_map(|cause| cause.downcast_ref::<AuthError>())? {
        AuthError::AuthExecStart(cause) => {
            format!("{plugin} cannot be started; install it, or put it on the PATH: {cause}")
        }
        AuthError::AuthExecRun { out, .. } => {
            format!("{plugin} failed ({}); run `kubectl version` to see its message", out.status)
        }
        AuthError::AuthExecParse(_) | AuthError::ExecPluginFailed => {
            format!("{plugin} printed no ExecCredential")
        }
        AuthError::Oidc(_) => {
            "the kubeconfig's OIDC token has expired and cannot be refreshed; log in again"
                .to_owned()
        }
        _ => return None,
    }))
}
