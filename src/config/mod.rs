//! A hub's settings. `config/trackside.toml` explains each.

mod limits;
mod sources;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

pub(crate) use sources::Sources;

use crate::alerts::delivery::{Collector, Destination, OtlpOptions, Webhook, WebhookOptions};
use crate::alerts::{self, Alerts};
use crate::client::http::parse_url;
use crate::server::{self, access, listener};
use crate::setting::{Secret, duration};
use crate::{Bus, SetupError, blob, federation, hub};

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    pub(crate) listen: String,
    pub(crate) data_dir: PathBuf,
    public_url: Option<String>,
    pub(crate) log: Log,
    bus: BusSettings,
    pub(crate) record: Record,
    runs: Runs,
    pub(crate) auth: access::Options,
    tls: Tls,
    pub(crate) limits: limits::Limits,
    pub(crate) shutdown: Shutdown,
    pub(crate) artifacts: blob::Options,
    pub(crate) federation: federation::Options,
    alerts: alerts::Options,
    webhooks: Vec<WebhookOptions>,
    otlp: OtlpOptions,
    dashboard: Dashboard,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Dashboard {
    trace_url: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Log {
    pub(crate) level: Option<String>,
    pub(crate) format: LogFormat,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BusSettings {
    redis: Option<Secret>,
    amqp: Option<Secret>,
    channel: String,
    signing_key: Option<Secret>,
    allow_unsigned: bool,
    #[serde(deserialize_with = "duration")]
    silence: Duration,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Record {
    pub(crate) database: Option<Secret>,
    #[serde(deserialize_with = "duration")]
    retention: Duration,
    #[serde(deserialize_with = "some_size")]
    max_size: Option<usize>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Runs {
    #[serde(deserialize_with = "duration")]
    lease: Duration,
    #[serde(deserialize_with = "duration")]
    stale_after: Duration,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tls {
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
}

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Shutdown {
    #[serde(deserialize_with = "duration")]
    pub(crate) spread: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            listen: "127.0.0.1:7400".into(),
            data_dir: "trackside-data".into(),
            public_url: None,
            log: Log::default(),
            bus: BusSettings::default(),
            record: Record::default(),
            runs: Runs::default(),
            auth: access::Options::default(),
            tls: Tls::default(),
            limits: limits::Limits::default(),
            shutdown: Shutdown::default(),
            artifacts: blob::Options::default(),
            federation: federation::Options::default(),
            alerts: alerts::Options::default(),
            webhooks: Vec::new(),
            otlp: OtlpOptions::default(),
            dashboard: Dashboard::default(),
        }
    }
}

impl Default for BusSettings {
    fn default() -> Self {
        let (channel, silence) = (Bus::DEFAULT_CHANNEL.into(), Bus::DEFAULT_SILENCE);
        Self { redis: None, amqp: None, channel, signing_key: None, allow_unsigned: false, silence }
    }
}

fn some_size<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<usize>, D::Error> {
    let size = crate::setting::size(from)?;
    if size < 1 << 20 {
        Err(serde::de::Error::custom("it must be 1MiB or more"))
    } else {
        Ok(Some(size))
    }
}

impl Default for Record {
    fn default() -> Self {
        Self { database: None, retention: Duration::from_secs(7 * 86_400), max_size: None }
    }
}

impl Default for Runs {
    fn default() -> Self {
        Self { lease: Duration::from_secs(15), stale_after: Duration::from_secs(3600) }
    }
}

impl Default for Shutdown {
    fn default() -> Self {
        Self { spread: Duration::from_secs(3) }
    }
}

impl Settings {
    fn check(&self) -> Result<(), SetupError> {
        let spans = [
            ("bus.silence", self.bus.silence),
            ("record.retention", self.record.retention),
            ("runs.lease", self.runs.lease),
            ("runs.stale_after", self.runs.stale_after),
        ];
        if let Some((key, _)) =
            spans.into_iter().find(|(_, span)| *span < Duration::from_millis(100))
        {
            return Err(SetupError::setting(key, "it must be at least 100ms"));
        }
        if let Some(template) = &self.dashboard.trace_url {
            parse_url("dashboard.trace_url", template)?;
            if !template.contains("{traceId}") {
                return Err(SetupError::setting("dashboard.trace_url", "it must hold {traceId}"));
            }
        }
        self.federation.check()?;
        self.limits.check()
    }

    /// A hub that anyone may use must not be reachable by anyone, unless that is meant.
    pub(crate) fn check_exposure(&self, address: SocketAddr) -> Result<(), SetupError> {
        if address.ip().to_canonical().is_loopback()
            || self.auth.is_on()
            || self.auth.allow_anonymous
        {
            return Ok(());
        }
        let problem = format!(
            "{address} is not a loopback address, and access control is off; set auth.secret, \
             auth.jwks_url, auth.oidc or auth.api_keys, or else pass --allow-anonymous"
        );
        Err(SetupError::setting("listen", problem))
    }

    pub(crate) fn own_url(&self) -> String {
        format!("{}://{}", if self.tls.cert.is_some() { "https" } else { "http" }, self.listen)
    }

    pub(crate) fn bus(&self) -> Result<Option<Bus>, SetupError> {
        let settings = &self.bus;
        let bus: Option<Bus> = match (&settings.redis, &settings.amqp) {
            (None, None) => None,
            (Some(_), Some(_)) => {
                return Err(SetupError::setting("bus.amqp", "set it or bus.redis, not both"));
            }
            #[cfg(feature = "redis")]
            (Some(url), None) => Some(Bus::redis(&url.0)),
            #[cfg(feature = "amqp")]
            (None, Some(url)) => Some(Bus::amqp(&url.0)),
            #[cfg(not(all(feature = "redis", feature = "amqp")))]
            _ => {
                return Err(SetupError::setting(
                    "bus",
                    "this build lacks the Cargo feature for that bus",
                ));
            }
        };
        Ok(bus.map(|mut bus| {
            bus.silence = settings.silence;
            if let Some(key) = &settings.signing_key {
                bus = bus.signing_key(key.0.as_bytes());
            }
            if settings.allow_unsigned { bus.allow_unsigned() } else { bus }
                .channel(&settings.channel)
        }))
    }

    pub(crate) fn hub(&self) -> hub::Options {
        hub::Options {
            reading: self.limits.reading(),
            fanout: self.limits.fanout(),
            queue: self.limits.queue(),
            record_queue: self.limits.queue(),
            lease: self.runs.lease,
            stale_after: self.runs.stale_after,
            retention: crate::record::Limits {
                age: self.record.retention,
                bytes: self.record.max_size.map(|it| it as u64),
            },
            audits: true,
        }
    }

    /// The first of these settings that is given, or else the listening address.
    fn url_from(&self, settings: [(&str, &Option<String>); 2]) -> Result<url::Url, SetupError> {
        let given = settings.into_iter().find_map(|(key, url)| Some((key, url.clone()?)));
        let (key, url) = given.unwrap_or_else(|| ("listen", self.own_url()));
        if url.contains(['@', '?', '#']) {
            return Err(SetupError::setting(key, "it must have no user, password or query"));
        }
        parse_url(key, url.trim_end_matches('/').trim_end_matches("/artifactory"))
    }

    /// Where people reach the hub.
    fn public_url(&self) -> Result<url::Url, SetupError> {
        let for_members = &self.federation.public_url;
        self.url_from([("public_url", &self.public_url), ("federation.public_url", for_members)])
    }

    /// Tells this hub from the others of its record, and is the same after a restart.
    pub(crate) fn hub_name(&self) -> String {
        let folder = std::path::absolute(&self.data_dir).unwrap_or_default();
        format!("{} {} {}", gethostname::gethostname().display(), self.listen, folder.display())
    }

    pub(crate) fn alerts(&self) -> Result<Alerts, SetupError> {
        let (public_url, limits) = (self.public_url()?, self.limits.reading());
        let (mut destinations, mut names) = (Vec::new(), std::collections::BTreeSet::new());
        for options in &self.webhooks {
            let webhook =
                Webhook::new(options, &public_url, |it| server::read_filter(it, &limits))?;
            if !names.insert(webhook.name.clone()) {
                return Err(SetupError::setting(
                    "webhooks.name",
                    format!("two are {:?}", webhook.name),
                ));
            }
            destinations.push(Destination::Webhook(Box::new(webhook)).into());
        }
        destinations.extend(
            Collector::new(&self.otlp)?.map(|it| Destination::Collector(Box::new(it)).into()),
        );
        Ok(Alerts { rules: self.alerts.rules()?, destinations })
    }

    pub(crate) fn server(&self) -> Result<server::Options, SetupError> {
        Ok(server::Options {
            graphql: self.limits.graphql(),
            metric_trains: self.limits.metric_trains,
            stream_chunk: self.limits.stream_chunk,
            long_poll: self.limits.long_poll,
            trace_url: self.dashboard.trace_url.clone(),
            public_url: self.public_url()?,
            has_public_url: self.public_url.is_some() || self.federation.public_url.is_some(),
        })
    }

    pub(crate) fn repositories(&self) -> crate::repository::Options {
        crate::repository::Options {
            artifacts: self.artifacts.clone(),
            data_dir: self.data_dir.clone(),
            most_bytes: self.limits.artifact as u64,
            cancel_create_delete: self.federation.cancel_create_delete,
        }
    }

    pub(crate) fn federation(&self) -> Result<federation::Setup, SetupError> {
        let for_members = ("federation.public_url", &self.federation.public_url);
        Ok(federation::Setup {
            options: self.federation.clone(),
            public_url: self.url_from([for_members, ("public_url", &self.public_url)])?,
            lease: self.runs.lease,
            hub_name: self.hub_name(),
        })
    }

    pub(crate) fn access(&self) -> Result<access::Access, SetupError> {
        let own_urls: Vec<_> =
            [&self.public_url, &self.federation.public_url].into_iter().flatten().collect();
        access::Access::new(&self.auth, self.limits.quotas(), &own_urls)
    }

    pub(crate) fn listener(&self) -> Result<listener::Options, SetupError> {
        let tls = match (&self.tls.cert, &self.tls.key) {
            (Some(cert), Some(key)) => Some(listener::load_tls(cert, key)?),
            (None, None) => None,
            _ => {
                return Err(SetupError::setting(
                    "tls",
                    "set both tls.cert and tls.key, or neither",
                ));
            }
        };
        Ok(listener::Options {
            connections: self.limits.connections,
            headers: self.limits.headers,
            idle: self.limits.idle,
            tls,
        })
    }
}
