//! A whole hub, put together from its settings.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::alerts::{Alerts, Attention, Log};
use crate::config::{Settings, Sources};
use crate::federation::Federation;
use crate::hub::{Core, Handler};
use crate::record::Store;
use crate::repository::Repositories;
use crate::server::{App, listener};
use crate::streams::Streams;
use crate::{Bus, Event, HookResult, SetupError, WorkerBuilder};

/// A running hub. It stops when its last clone and its last router are dropped. Call
/// [`Self::shutdown`] first, so that nothing is left unrecorded.
///
/// ```no_run
/// # async fn example() -> Result<(), trackside::BoxError> {
/// let hub = trackside::Hub::builder().set("data_dir", "jobs-data").build().await?;
/// let worker = trackside::Worker::builder().hub(&hub).build()?;
/// let app = axum::Router::new().nest("/jobs", hub.router());
/// axum::serve(tokio::net::TcpListener::bind("127.0.0.1:3000").await?, app).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Hub(Arc<Parts>);

struct Parts {
    app: Arc<App>,
    settings: Settings,
    listening: listener::Options,
    _stop_when_dropped: DropGuard,
}

/// Sets up a [`Hub`]. Its settings are those of `trackside serve`.
#[derive(Default)]
#[must_use]
pub struct HubBuilder {
    sources: Sources,
    bus: Option<Bus>,
    handlers: Vec<Handler>,
}

impl HubBuilder {
    /// Sets one key of the settings file, such as `bus.redis`. It beats the file and the environment.
    pub fn set(mut self, key: impl Into<String>, value: impl ToString) -> Self {
        self.sources.overrides.push((key.into(), value.to_string()));
        self
    }

    /// Reads this TOML file.
    pub fn config_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.sources.file = Some(path.into());
        self
    }

    /// Reads `TRACKSIDE_` variables, which beat the file.
    pub fn environment(mut self) -> Self {
        self.sources.reads_environment = true;
        self
    }

    /// Uses this bus, in place of the `bus` settings.
    pub fn bus(self, bus: Bus) -> Self {
        Self { bus: Some(bus), ..self }
    }

    /// Calls `handler` with each event of the live feed, in order. Handlers have a queue that sheds
    /// by rank, so a slow one holds up no run and no subscriber. An error or a panic is logged.
    pub fn on_event<F>(mut self, handler: impl Fn(Arc<Event>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = HookResult> + Send + 'static,
    {
        self.handlers.push(Box::new(move |event| Box::pin(handler(event))));
        self
    }

    /// Opens the record and starts the hub's tasks on this runtime. It does not wait for the bus.
    pub async fn build(self) -> Result<Hub, SetupError> {
        let settings = self.sources.load()?;
        let bus = self.bus.map_or_else(|| settings.bus(), |bus| Ok(Some(bus)))?;
        Hub::start(settings, bus, self.handlers).await
    }
}

impl Hub {
    /// Begins to set up a hub.
    pub fn builder() -> HubBuilder {
        HubBuilder::default()
    }

    pub(crate) async fn start(
        settings: Settings,
        bus: Option<Bus>,
        handlers: Vec<Handler>,
    ) -> Result<Self, SetupError> {
        let transport = bus.as_ref().map(Bus::open).transpose()?;
        let (access, listening) = (settings.access()?, settings.listener()?);
        let (federation, alerts) = (settings.federation()?, Arc::new(settings.alerts()?));
        let folder = &settings.data_dir;
        tokio::fs::create_dir_all(folder)
            .await
            .map_err(SetupError::io(format!("create {}", folder.display())))?;
        let store =
            Store::open(settings.record.database.as_ref().map(|url| &*url.0), folder).await?;

        access.set_session_key(store.session_key().await.map_err(SetupError::record)?);
        let repositories = Repositories::open(store.clone(), settings.repositories()).await?;
        let federation = Federation::open(repositories.clone(), federation).await?;
        // A hub must start on a full disk, and the readers then register later.
        if let Err(error) = alerts.register(&store).await {
            tracing::warn!(%error, "new webhooks begin once the record can be written");
        }
        let core = Core::start(settings.hub(), store, transport, handlers).await?;
        let stop_when_dropped = core.stop.clone().drop_guard();
        let (streams, streaming) =
            Streams::new(core.store.clone(), core.engine.clone(), settings.limits.streams());
        core.spawn("streams", streaming);
        let app = App::new(
            core.clone(),
            federation.clone(),
            alerts.clone(),
            streams,
            access,
            settings.server()?,
        );
        start_alerts(&core, alerts, settings.hub_name());
        app.load_revocations().await.map_err(SetupError::record)?;
        core.spawn("repositories", repositories.run());
        core.spawn("federation", federation.run());
        core.spawn("access", app.clone().watch_access());
        Ok(Self(Arc::new(Parts {
            app,
            settings,
            listening,
            _stop_when_dropped: stop_when_dropped,
        })))
    }

    /// All the hub's routes, to mount in an axum 0.8 program, under any prefix. Where they are
    /// served is then that program's business, as are TLS and limits on connections.
    pub fn router<S>(&self) -> axum::Router<S> {
        self.0.app.router::<()>().layer(axum::Extension(self.clone())).with_state(())
    }

    /// Serves the hub's routes until `stop`, and then shuts the hub down. It refuses a listener
    /// beyond loopback, unless there are `auth` settings. It fails if one of the hub's own tasks does.
    pub async fn serve(
        &self,
        socket: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> Result<(), SetupError> {
        let Parts { app, settings, listening, .. } = &*self.0;
        settings
            .check_exposure(socket.local_addr().map_err(SetupError::io("use the listener"))?)?;
        let closed = CancellationToken::new();
        let close = async {
            app.core.stop.run_until_cancelled(stop).await;
            app.core.close_subscribers(settings.shutdown.spread).await;
            closed.cancel();
        };
        tokio::join!(listener::serve(app, socket, listening, closed.clone()), close);
        if let Some(task) = app.core.failed_task() {
            return Err(SetupError::io("go on")(std::io::Error::other(format!(
                "the hub's {task} has ended"
            ))));
        }
        app.core.flush_and_stop().await;
        Ok(())
    }

    /// Goes unready, asks subscribers to reconnect, records what is queued, and stops.
    pub async fn shutdown(&self) {
        let core = &self.0.app.core;
        core.close_subscribers(self.0.settings.shutdown.spread).await;
        core.flush_and_stop().await;
    }

    #[cfg(feature = "cli")]
    pub(crate) fn federation(&self) -> &Arc<Federation> {
        &self.0.app.federation
    }

    /// What `/readyz` says: the hub hears the bus, and can use the record.
    pub fn is_ready(&self) -> bool {
        self.0.app.core.is_ready()
    }
}

fn start_alerts(core: &Arc<Core>, alerts: Arc<Alerts>, hub_name: String) {
    let (pages, head) = (core.followed.clone(), core.head.subscribe());
    let log = Log { store: core.store.clone(), pages, head, hub_name };
    for destination in &alerts.destinations {
        core.spawn("delivery", destination.clone().serve(log.clone()));
    }
    let hub = core.clone();
    let clock = move || {
        let (now, heard) = hub.clock();
        (now, heard.map(|(since, until)| Attention { since, until }).unwrap_or_default())
    };
    core.spawn("alerts", alerts.watch(log, Arc::new(clock)));
}

impl WorkerBuilder {
    /// Reports to a hub in this process, which records the runs and tells the other hubs.
    pub fn hub(mut self, hub: &Hub) -> Self {
        let core = hub.0.app.core.clone();
        self.hub_lease = Some(core.options.lease);
        self.local_hub = Some(core);
        self.stream_sink = Some(Ok(hub.0.app.streams.clone()));
        self
    }
}

impl std::fmt::Debug for Hub {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Hub").field("is_ready", &self.is_ready()).finish_non_exhaustive()
    }
}

impl std::fmt::Debug for HubBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("HubBuilder").finish_non_exhaustive()
    }
}
