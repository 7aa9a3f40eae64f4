//! Setting a worker up.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::Worker;
use super::host::Host;
use crate::bus::Destination;
use crate::event::{HostInfo, Manifest};
use crate::hook::{AnyHook, EventSink, Hook, OutputRules, StreamSink};
use crate::queue::Capacity;
use crate::{Bus, SetupError};

/// Sets up a [`Worker`]. Give it one place to report to: a bus (with or without a database), a
/// hub's URL, or a hub in this process.
#[must_use]
pub struct WorkerBuilder {
    pub(super) bus: Option<Bus>,
    pub(super) database: Option<String>,
    pub(super) remote_hub: Option<Result<Arc<dyn Destination>, SetupError>>,
    pub(crate) local_hub: Option<Arc<dyn EventSink>>,
    pub(crate) stream_sink: Option<Result<Arc<dyn StreamSink>, SetupError>>,
    /// Each with the train that it is for, if it is not for all.
    pub(super) hooks: Vec<(Option<String>, Arc<dyn AnyHook>)>,
    pub(super) rules: OutputRules,
    pub(super) unlisted: HashSet<String>,
    pub(super) manifests: Vec<Manifest>,
    pub(super) host: HostInfo,
    pub(super) queue: Capacity,
    pub(super) lease: Option<Duration>,
    /// The `runs.lease` of the hub in this process.
    pub(crate) hub_lease: Option<Duration>,
    pub(super) drain_timeout: Duration,
}

impl Default for WorkerBuilder {
    fn default() -> Self {
        let program = std::env::current_exe().ok();
        let executor = program.as_deref().and_then(std::path::Path::file_stem);
        Self {
            bus: None,
            database: None,
            remote_hub: None,
            local_hub: None,
            stream_sink: None,
            hooks: Vec::new(),
            rules: OutputRules::default(),
            unlisted: HashSet::new(),
            manifests: Vec::new(),
            host: HostInfo {
                executor: executor.map(|name| name.to_string_lossy().into()),
                name: Some(gethostname::gethostname().to_string_lossy().into()),
                environment: None,
            },
            queue: Capacity { items: 8192, bytes: 16 << 20 },
            lease: None,
            hub_lease: None,
            drain_timeout: Duration::from_secs(5),
        }
    }
}

impl WorkerBuilder {
    /// Broadcasts over this bus.
    pub fn bus(self, bus: Bus) -> Self {
        Self { bus: Some(bus), ..self }
    }

    /// Broadcasts over Redis. Short for `self.bus(Bus::redis(url))`.
    #[cfg(feature = "redis")]
    pub fn redis(self, url: impl Into<String>) -> Self {
        self.bus(Bus::redis(url))
    }

    /// Writes to the hubs' database itself, so that a run is recorded though the bus is down.
    /// The URL is `postgres://…` or `sqlite://PATH`, and a hub must have created the tables.
    /// A run then awaits two commits, its start and its outcome, for 2 s each at most.
    #[cfg(feature = "record")]
    pub fn database(self, url: impl Into<String>) -> Self {
        Self { database: Some(url.into()), ..self }
    }

    /// Reports to the hub at this URL, which records and broadcasts. Sending goes on in the
    /// background until the hub has acknowledged. For a token, use [`Self::client`].
    #[cfg(feature = "client")]
    pub fn hub_url(self, url: impl AsRef<str>) -> Self {
        match crate::Client::new(url) {
            Ok(client) => self.client(client),
            Err(error) => Self { remote_hub: Some(Err(error)), ..self },
        }
    }

    /// Like [`Self::hub_url`], with the client's URL and token.
    #[cfg(feature = "client")]
    pub fn client(self, client: crate::Client) -> Self {
        match client.detached().map(Arc::new) {
            Ok(client) => {
                Self { remote_hub: Some(Ok(client.clone())), stream_sink: Some(Ok(client)), ..self }
            }
            Err(error) => Self { remote_hub: Some(Err(error)), ..self },
        }
    }

    /// Sends runs' streams to this hub, for a worker that reports by a bus or a database.
    #[cfg(feature = "client")]
    pub fn streams_to(self, client: crate::Client) -> Self {
        Self { stream_sink: Some(client.detached().map(|client| Arc::new(client) as _)), ..self }
    }

    /// Adds a hook for all trains. Hooks run in the order in which they are added.
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.hooks.push((None, Arc::new(hook)));
        self
    }

    /// Adds a hook for one train. It runs after the hooks for all trains.
    pub fn train_hook(mut self, train: impl Into<String>, hook: impl Hook) -> Self {
        self.hooks.push((Some(train.into()), Arc::new(hook)));
        self
    }

    /// Keeps this train's inputs and outputs out of every event, and out of the record.
    pub fn exclude_output(mut self, train: impl Into<String>) -> Self {
        self.rules.excluded_trains.insert(train.into());
        self
    }

    /// Replaces each field of this name, at any depth and in any case, in inputs and outputs.
    /// Log lines and the text of failures are not searched.
    pub fn redact(mut self, field: impl AsRef<str>) -> Self {
        self.rules.redacted_fields.insert(field.as_ref().to_lowercase());
        self
    }

    /// Replaces a larger input or output by a marker. The default is 1 MiB.
    pub fn max_output_bytes(mut self, bytes: usize) -> Self {
        self.rules.max_bytes = bytes;
        self
    }

    /// Opts a train out of broadcasting. Its runs are recorded, appear on neither feed, and need
    /// the `operate` scope to be queried.
    pub fn unlisted(mut self, train: impl Into<String>) -> Self {
        self.unlisted.insert(train.into());
        self
    }

    /// Registers what a train is.
    pub fn manifest(mut self, manifest: Manifest) -> Self {
        self.manifests.push(manifest);
        self
    }

    /// What operators see as `executor`. The default is the program's name.
    pub fn executor(mut self, name: impl AsRef<str>) -> Self {
        self.host.executor = Some(name.as_ref().into());
        self
    }

    /// What operators see as `hostEnvironment`, such as `production`.
    pub fn host_environment(mut self, name: impl AsRef<str>) -> Self {
        self.host.environment = Some(name.as_ref().into());
        self
    }

    /// How much may wait to be sent. The default is 8,192 events and 16 MiB.
    pub fn queue(self, events: usize, bytes: usize) -> Self {
        Self { queue: Capacity { items: events, bytes }, ..self }
    }

    /// How long the worker may be silent before hubs fail its runs as `WorkerLost`. It is renewed
    /// at a third of this. The default is 15 s.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: Some(lease), ..self }
    }

    /// How long [`Worker::shutdown`] goes on sending. The default is 5 s.
    pub fn drain_timeout(self, drain_timeout: Duration) -> Self {
        Self { drain_timeout, ..self }
    }

    /// Checks the setup and starts the worker's thread. It needs no runtime, and does not wait
    /// for any service.
    pub fn build(self) -> Result<Worker, SetupError> {
        self.check()?;
        Host::start(self).map(Worker)
    }

    pub(super) fn lease_in_force(&self) -> Duration {
        self.lease.or(self.hub_lease).unwrap_or(Duration::from_secs(15))
    }

    fn check(&self) -> Result<(), SetupError> {
        let has_links = self.bus.is_some() || self.database.is_some();
        let places = [has_links, self.remote_hub.is_some(), self.local_hub.is_some()];
        if places.into_iter().filter(|&given| given).count() != 1 {
            let problem = "give it exactly one of: a bus or database, a hub's URL, or a Hub";
            return Err(SetupError::setting("worker", problem));
        }
        if self.queue.items == 0 || self.queue.bytes < 4096 {
            return Err(SetupError::setting("queue", "it must hold an event, and 4 KiB"));
        }
        if !(Duration::from_millis(100)..=Duration::from_secs(86_400))
            .contains(&self.lease_in_force())
        {
            return Err(SetupError::setting("lease", "it must be from 100 ms to a day"));
        }
        let limits = crate::event::read::ReadLimits::DEFAULT;
        let trains =
            self.manifests.iter().map(|manifest| ("trainName", Some(&manifest.train_name)));
        let host =
            [("executor", &self.host.executor), ("host_environment", &self.host.environment)];
        for (key, name) in trains.chain(host.map(|(key, name)| (key, name.as_ref()))) {
            let checked = name.map_or(Ok(()), |name| limits.check_name(key, name));
            checked.map_err(|error| SetupError::setting(key, error))?;
        }
        Ok(())
    }
}

impl std::fmt::Debug for WorkerBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("WorkerBuilder").field("bus", &self.bus).finish_non_exhaustive()
    }
}
