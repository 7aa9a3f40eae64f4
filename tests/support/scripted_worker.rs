//! A worker for the tests, which uses the library as any program does.
//!
//! Its argument is [`Settings`] as JSON. Each line of its input is a [`Script`] to run, or
//! `{"release":ID}`. It prints a line when it is ready, when a run ends, and when it has shut down.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::sync::Notify;
use tracing_subscriber::prelude::*;
use trackside::{
    BoxError, Bus, Client, Failure, Manifest, Retry, Run, RunBuilder, RunError, RunLogLayer, Worker,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    redis: Option<String>,
    amqp: Option<String>,
    signing_key: Option<String>,
    channel: Option<String>,
    database: Option<String>,
    /// Where runs are reported if there is no bus or database, and where files are attached.
    hub: Option<String>,
    token: Option<String>,
    lease_ms: Option<u64>,
    queue: Option<usize>,
    drain_ms: Option<u64>,
    redact: Vec<String>,
    exclude_output: Vec<String>,
    unlisted: Vec<String>,
    manifests: Vec<Manifest>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Script {
    release: Option<String>,
    id: Option<String>,
    train: Option<String>,
    tags: BTreeMap<String, String>,
    input: Option<Value>,
    retries: u32,
    queued: bool,
    redeliver_seconds: Option<f64>,
    traceparent: String,
    /// Runs the script this often, one after another, as `ID-0`, `ID-1` and so on.
    count: Option<usize>,
    steps: Vec<Step>,
    output: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Step {
    junction: Option<String>,
    steps: Vec<Step>,
    progress: Option<(u64, Option<u64>)>,
    sleep_ms: Option<u64>,
    log: Option<String>,
    /// To the stream `answer`.
    write: Option<String>,
    close_stream: bool,
    fail: Option<String>,
    fail_until_attempt: u32,
    panic: Option<String>,
    wait: Option<Wait>,
    child: Option<Box<Script>>,
    attach: Option<Attachment>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Wait {
    /// Until the run is released or cancelled.
    Running(bool),
    /// For `millis`, or else as above.
    Reported { reason: String, seconds: f64, millis: Option<u64> },
}

#[derive(Deserialize)]
struct Attachment {
    file: String,
    repo: String,
    path: String,
}

struct Player {
    worker: Worker,
    client: Option<Client>,
    releases: Mutex<HashMap<String, Arc<Notify>>>,
}

impl Player {
    fn new(settings: Settings) -> Result<Self, BoxError> {
        let client = settings.hub.map(Client::new).transpose()?;
        let client = client.map(|client| settings.token.into_iter().fold(client, Client::token));
        let signed = |bus: Bus| match settings.signing_key {
            Some(key) => bus.signing_key(key),
            None => bus.allow_unsigned(),
        };
        let bus = settings.redis.map(Bus::redis).or(settings.amqp.map(Bus::amqp).map(signed));
        let bus = bus.map(|bus| settings.channel.into_iter().fold(bus, Bus::channel));

        let mut it = Worker::builder();
        if bus.is_none() && settings.database.is_none() {
            it = it.client(client.clone().ok_or("give the worker somewhere to report to")?);
        }
        it = bus.into_iter().fold(it, |it, bus| it.bus(bus));
        it = settings.database.into_iter().fold(it, |it, url| it.database(url));
        it = settings.lease_ms.into_iter().fold(it, |it, ms| it.lease(Duration::from_millis(ms)));
        it = settings
            .drain_ms
            .into_iter()
            .fold(it, |it, ms| it.drain_timeout(Duration::from_millis(ms)));
        it = settings.queue.into_iter().fold(it, |it, events| it.queue(events, 16 << 20));
        it = settings.redact.into_iter().fold(it, |it, field| it.redact(field));
        it = settings.exclude_output.into_iter().fold(it, |it, train| it.exclude_output(train));
        it = settings.unlisted.into_iter().fold(it, |it, train| it.unlisted(train));
        it = settings.manifests.into_iter().fold(it, |it, manifest| it.manifest(manifest));
        Ok(Self { worker: it.build()?, client, releases: Mutex::default() })
    }

    fn release_of(&self, run: &str) -> Arc<Notify> {
        self.releases.lock().unwrap().entry(run.into()).or_default().clone()
    }

    async fn play(self: Arc<Self>, script: Script) {
        if let Some(run) = &script.release {
            return self.release_of(run).notify_one();
        }
        for index in 0..script.count.unwrap_or(1) {
            let id = script
                .id
                .clone()
                .map(|id| if script.count.is_some() { format!("{id}-{index}") } else { id });
            let _ = self
                .run(self.worker.train(script.train.as_deref().unwrap_or("Job")), id, &script)
                .await;
            tokio::task::yield_now().await;
        }
    }

    async fn run(
        &self,
        plan: RunBuilder,
        id: Option<String>,
        script: &Script,
    ) -> Result<(), RunError> {
        let id = id.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        let described = |plan: RunBuilder| {
            let plan = plan.id(&id).input(&script.input).traceparent(&script.traceparent);
            script.tags.iter().fold(plan, |plan, (key, value)| plan.tag(key, value))
        };
        if script.queued {
            let train = self.worker.train(script.train.as_deref().unwrap_or("Job"));
            described(train).queued(Duration::from_secs(60)).await?;
        }
        let redelivery = script.redeliver_seconds.map(Duration::from_secs_f64);
        let plan = redelivery.into_iter().fold(described(plan), RunBuilder::redelivered_within);
        let (began, retry) =
            (Instant::now(), Retry::times(script.retries).after(Duration::from_millis(10)));
        let job = |run: Run| async move {
            self.take(&run, &script.steps).await.map(|()| script.output.clone())
        };
        let result = plan.run_with_retry(retry, job).await;
        let outcome = match result {
            Ok(_) => "Completed",
            Err(RunError::Cancelled) => "Cancelled",
            Err(_) => "Failed",
        };
        println!(
            "{}",
            json!({ "ended": id, "outcome": outcome, "ms": began.elapsed().as_secs_f64() * 1000.0 })
        );
        result.map(drop)
    }

    async fn pause(&self, run: &Run, millis: Option<u64>) -> Result<(), Failure> {
        let release = self.release_of(run.id());
        tokio::select! {
            () = release.notified() => Ok(()),
            () = tokio::time::sleep(Duration::from_millis(millis.unwrap_or(u32::MAX.into()))) => Ok(()),
            failure = run.cancelled() => Err(failure),
        }
    }

    fn take<'a>(&'a self, run: &'a Run, steps: &'a [Step]) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(async move {
            for step in steps {
                if let Some(name) = &step.junction {
                    run.junction(name, self.take(run, &step.steps)).await?;
                }
                step.progress.inspect(|&(done, total)| run.progress(done, total));
                step.log.iter().for_each(|line| tracing::info!("{line}"));
                if let Some(text) = &step.write {
                    run.stream("answer").write(text).await?;
                }
                if step.close_stream {
                    run.stream("answer").close().await?;
                }
                if let Some(ms) = step.sleep_ms {
                    tokio::time::sleep(Duration::from_millis(ms)).await;
                }
                if let Some(reason) = &step.fail {
                    return Err(reason.as_str().into());
                }
                if run.attempt() < step.fail_until_attempt {
                    return Err("not yet".into());
                }
                if let Some(message) = &step.panic {
                    panic!("{message}");
                }
                match &step.wait {
                    Some(Wait::Running(true)) => self.pause(run, None).await?,
                    Some(Wait::Reported { reason, seconds, millis }) => {
                        run.wait_for(
                            reason,
                            Duration::from_secs_f64(*seconds),
                            self.pause(run, *millis),
                        )
                        .await?;
                    }
                    _ => {}
                }
                if let Some(child) = &step.child {
                    self.run(
                        run.child(child.train.as_deref().unwrap_or("Job")),
                        child.id.clone(),
                        child,
                    )
                    .await?;
                }
                if let Some(Attachment { file, repo, path }) = &step.attach {
                    run.attach(
                        self.client.as_ref().ok_or("attaching needs `hub`")?,
                        file,
                        repo,
                        path,
                    )
                    .await?;
                }
            }
            Ok(())
        })
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let only = |target| {
        tracing_subscriber::filter::Targets::new().with_target(target, tracing::Level::INFO)
    };
    let own_log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_ansi(false);
    let run_log = RunLogLayer::new().with_filter(only("scripted_worker"));
    tracing_subscriber::registry()
        .with(run_log)
        .with(own_log.with_filter(only("trackside")))
        .init();

    let player =
        Arc::new(Player::new(serde_json::from_str(&std::env::args().nth(1).unwrap_or_default())?)?);
    println!("{}", json!({ "ready": true }));
    let (mut lines, playing) =
        (BufReader::new(tokio::io::stdin()).lines(), tokio_util::task::TaskTracker::new());
    while let Some(line) = lines.next_line().await? {
        playing.spawn(player.clone().play(serde_json::from_str(&line)?));
    }
    playing.close();
    playing.wait().await;
    let report = player.worker.clone().shutdown().await;
    let counts =
        json!({ "unsent": report.unsent, "unrecorded": report.unrecorded, "shed": report.shed });
    println!("{}", json!({ "shutdown": counts }));
    Ok(())
}
