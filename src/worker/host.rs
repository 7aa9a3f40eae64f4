//! What a worker's runs share, and the thread that works for them in the background.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use dashmap::DashMap;
use tokio::runtime::Handle;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;

use super::links::Links;
use super::{ShutdownReport, WorkerBuilder};
use crate::SetupError;
use crate::event::{HostInfo, Manifest, Message, Text};
use crate::hook::{EventSink, HookRunner, OutputRules, StreamSink};

/// Manifests cross a bus that may lose them, so they are sent again now and then.
const MANIFEST_INTERVAL: Duration = Duration::from_secs(300);

pub(super) struct Host {
    pub(super) event_sink: Arc<dyn EventSink>,
    /// The same as `event_sink`, unless that is a hub in this process.
    pub(super) links: Option<Arc<Links>>,
    pub(super) stream_sink: Option<Arc<dyn StreamSink>>,
    pub(super) rules: OutputRules,
    pub(super) unlisted: HashSet<String>,
    pub(super) info: Arc<HostInfo>,
    pub(super) lease: Duration,
    pub(super) drain_timeout: Duration,
    /// Keyed by a number, since two runs may have one id.
    pub(super) open: DashMap<u64, (Text, CancellationToken)>,
    pub(super) runtime: Handle,
    /// Outcome hooks that go on after their run's future was dropped.
    pub(super) hook_tasks: TaskTracker,
    hooks: HookRunner,
    train_hooks: HashMap<String, HookRunner>,
    id_prefix: [u8; 20],
    serial: AtomicU64,
    _stop_when_dropped: DropGuard,
}

impl Host {
    pub(super) fn start(mut setup: WorkerBuilder) -> Result<Arc<Self>, SetupError> {
        let stream_sink = setup.stream_sink.take().transpose()?;
        let stop = CancellationToken::new();
        let stop_when_dropped = stop.clone().drop_guard();
        let (runtime, hand_over) = start_thread(stop)?;
        let _entered = runtime.enter();
        let (event_sink, links): (Arc<dyn EventSink>, _) = match setup.local_hub.take() {
            Some(hub) => (hub, None),
            None => Links::start(&mut setup).map(|links| (links.clone() as _, Some(links)))?,
        };
        let _ = hand_over.send((links.clone(), setup.drain_timeout));
        let hooks_for = |train: Option<&String>| {
            let all = setup.hooks.iter().filter(|(of, _)| of.is_none());
            let own = setup.hooks.iter().filter(|(of, _)| of.is_some() && of.as_ref() == train);
            HookRunner(all.chain(own).map(|(_, hook)| hook.clone()).collect())
        };
        let trains = setup.hooks.iter().filter_map(|(train, _)| train.as_ref());
        let lease = setup.lease_in_force();
        let random = uuid::Uuid::new_v4().simple().to_string();
        let host = Arc::new(Self {
            event_sink,
            links,
            stream_sink,
            hooks: hooks_for(None),
            train_hooks: trains.map(|train| (train.clone(), hooks_for(Some(train)))).collect(),
            rules: setup.rules,
            unlisted: setup.unlisted,
            info: Arc::new(setup.host),
            lease,
            drain_timeout: setup.drain_timeout,
            open: DashMap::new(),
            runtime: runtime.clone(),
            hook_tasks: TaskTracker::new(),
            id_prefix: std::array::from_fn(|index| random.as_bytes()[index]),
            serial: AtomicU64::new(0),
            _stop_when_dropped: stop_when_dropped,
        });
        host.register(&setup.manifests);
        runtime.spawn(Self::attend(
            Arc::downgrade(&host),
            host.event_sink.cancellations(),
            setup.manifests,
        ));
        Ok(host)
    }

    pub(super) fn hooks_for(&self, train: &str) -> HookRunner {
        self.train_hooks.get(train).unwrap_or(&self.hooks).clone()
    }

    pub(super) fn next_serial(&self) -> u64 {
        self.serial.fetch_add(1, Relaxed)
    }

    /// A random prefix and a counter, which is several times cheaper than a UUID for each event.
    pub(super) fn next_event_id(&self) -> Text {
        let mut id = [0; 32];
        let (prefix, counter) = id.split_at_mut(self.id_prefix.len());
        prefix.copy_from_slice(&self.id_prefix);
        let _ = hex::encode_to_slice(&self.next_serial().to_be_bytes()[2..], counter);
        str::from_utf8(&id).unwrap_or_default().into()
    }

    /// A timer that works whichever executor awaits it.
    pub(super) fn sleep(&self, duration: Duration) -> impl Future<Output = ()> + use<> {
        let timer = self.runtime.spawn(async move { tokio::time::sleep(duration).await });
        let timer = tokio_util::task::AbortOnDropHandle::new(timer);
        async move {
            // The timer's thread lasts as long as the host, which the caller holds.
            let _ = timer.await;
        }
    }

    pub(super) async fn shutdown(&self, deadline: Duration) -> ShutdownReport {
        self.hook_tasks.close();
        let drained = async {
            self.hook_tasks.wait().await;
            if let Some(links) = &self.links {
                links.drained().await;
            }
        };
        let timed_out = async {
            self.sleep(deadline / 2).await;
            self.links.iter().for_each(|links| links.hurry());
            self.sleep(deadline / 2).await;
        };
        tokio::select! { () = drained => {}, () = timed_out => {} }
        if !self.hook_tasks.is_empty() {
            tracing::warn!(
                runs = self.hook_tasks.len(),
                "the worker stopped with hooks unfinished"
            );
        }
        let nothing = ShutdownReport { unsent: 0, unrecorded: 0, shed: 0 };
        let report = self.links.as_deref().map_or(nothing, Links::report);
        if report.unsent + report.unrecorded > 0 {
            tracing::info!(report.unsent, report.unrecorded, "the worker stopped with events left");
        }
        report
    }

    fn register(&self, manifests: &[Manifest]) {
        for manifest in manifests {
            self.event_sink.send(Message::Manifest(Arc::new(manifest.clone())));
        }
    }

    /// Renews leases, and passes cancellations on to their runs.
    async fn attend(
        host: Weak<Self>,
        mut cancellations: tokio::sync::broadcast::Receiver<Text>,
        manifests: Vec<Manifest>,
    ) {
        let Some(lease) = host.upgrade().map(|host| host.lease) else { return };
        let mut heartbeats = tokio::time::interval(lease / 3);
        heartbeats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut registered = tokio::time::Instant::now();
        loop {
            let cancelled = tokio::select! {
                _ = heartbeats.tick() => None,
                run = cancellations.recv() => match run {
                    Ok(run) => Some(run),
                    Err(RecvError::Lagged(_)) => continue,
                    Err(RecvError::Closed) => return,
                },
            };
            let Some(host) = host.upgrade() else { return };
            if let Some(run) = cancelled {
                let named = host.open.iter().filter(|open| open.0 == run);
                // Collected first, so that no run is woken while the map is locked.
                named
                    .map(|open| open.1.clone())
                    .collect::<Vec<_>>()
                    .iter()
                    .for_each(|t| t.cancel());
                continue;
            }
            let runs: Arc<[Text]> = host.open.iter().map(|open| open.0.clone()).collect();
            if !runs.is_empty() {
                host.event_sink
                    .send(Message::Heartbeat { runs, lease_seconds: Some(lease.as_secs_f64()) });
            }
            if registered.elapsed() >= MANIFEST_INTERVAL {
                registered = tokio::time::Instant::now();
                host.register(&manifests);
            }
        }
    }
}

type HandOver = tokio::sync::oneshot::Sender<(Option<Arc<Links>>, Duration)>;

/// The thread ends at `stop`, once it has tried to send what is left.
fn start_thread(stop: CancellationToken) -> Result<(Handle, HandOver), SetupError> {
    let failed = || SetupError::io("start the worker's thread");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(failed())?;
    let handle = runtime.handle().clone();
    let (hand_over, handed) = tokio::sync::oneshot::channel::<(Option<Arc<Links>>, Duration)>();
    let work = async move {
        stop.cancelled().await;
        if let Ok((Some(links), deadline)) = handed.await
            && tokio::time::timeout(deadline, links.drained()).await.is_err()
        {
            let ShutdownReport { unsent, unrecorded, .. } = links.report();
            tracing::warn!(unsent, unrecorded, "the worker was dropped with events left");
        }
    };
    let thread = std::thread::Builder::new().name("trackside-worker".into());
    thread.spawn(move || runtime.block_on(work)).map_err(failed())?;
    Ok((handle, hand_over))
}
