//! The processes under test, and the cores that they run on.

use std::net::{SocketAddr, TcpListener};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::process::{Child, Command};

pub const CHANNEL: &str = "trax.lifecycle";
pub const CERTIFICATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/speed/localhost.pem");
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Hubs get the first cores. This process and Redis share the last.
pub struct Rig {
    is_quick: bool,
    cores: Vec<String>,
}

impl Rig {
    pub fn new(is_quick: bool) -> Result<Self> {
        let files = getrlimit(Resource::Nofile);
        ensure!(files.maximum.is_none_or(|most| most > 10_256), "raise `ulimit -Hn` past 10,256");
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files })?;
        let mut cores = Vec::new();
        for range in status_field("self", "Cpus_allowed_list")?.split(',') {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            cores.extend((first.parse::<u32>()?..=last.parse()?).map(|core| core.to_string()));
        }
        ensure!(cores.len() >= 2, "two cores are needed");
        Ok(Self { is_quick, cores })
    }

    pub fn sized<T>(&self, full: T, quick: T) -> T {
        if self.is_quick { quick } else { full }
    }

    pub fn rounds(&self) -> usize {
        self.sized(3, 1)
    }

    /// How long one round measures.
    pub fn span(&self) -> Duration {
        Duration::from_millis(self.sized(2000, 700))
    }

    pub fn take_last_core(&self) -> Result<()> {
        pin_self(&self.cores[self.cores.len() - 1])
    }

    pub fn take_all_cores(&self) -> Result<()> {
        pin_self(&self.cores.join(","))
    }

    /// A fresh hub with a Redis of its own. `settings` are environment variables.
    pub async fn hub(&self, cores: usize, settings: &[(&str, &str)]) -> Result<Hub> {
        let (redis, address) = (Redis::start().await?, free_address()?);
        // Not in the system's folder for temporary files, which may be memory.
        let data = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let binary = std::env::var_os("TRACKSIDE_BIN");
        let process = Command::new("taskset")
            .args(["-c", &self.cores[..cores].join(",")])
            .arg(binary.unwrap_or(env!("CARGO_BIN_EXE_trackside").into()))
            .args(["serve", "--listen", &address.to_string(), "--redis", &redis.url()])
            .arg("--data-dir")
            .arg(data.path())
            .env("TRACKSIDE_LOG__LEVEL", "error")
            .envs(settings.iter().copied())
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()?;
        let has_tls = settings.iter().any(|(_, value)| *value == CERTIFICATE);
        let hub = Hub {
            pid: process.id().context("the hub has ended")?.to_string(),
            url: format!("http{}://localhost:{}", if has_tls { "s" } else { "" }, address.port()),
            http: reqwest::Client::builder()
                .no_proxy()
                .resolve("localhost", address)
                .use_preconfigured_tls(trust_in_certificate()?)
                .build()?,
            address,
            redis,
            _owned: (process, data),
        };
        until("the hub to be ready", async || Ok(hub.get("/readyz").await.is_ok())).await?;
        Ok(hub)
    }
}

pub struct Redis {
    pub address: SocketAddr,
    process: Child,
}

impl Redis {
    pub async fn start() -> Result<Self> {
        let address = free_address()?;
        let process = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--port", &address.port().to_string(), "--save", ""])
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .context("cannot start redis-server")?;
        until("Redis to listen", async || Ok(std::net::TcpStream::connect(address).is_ok()))
            .await?;
        Ok(Self { address, process })
    }

    pub fn url(&self) -> String {
        format!("redis://{}", self.address)
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        let pid = self.process.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        Ok(kill_process(pid.context("Redis has ended")?, signal)?)
    }
}

pub struct Hub {
    pub address: SocketAddr,
    pub url: String,
    pub http: reqwest::Client,
    pid: String,
    _owned: (Child, tempfile::TempDir),
    pub redis: Redis,
}

impl Hub {
    pub async fn get(&self, path: &str) -> Result<String> {
        let request = self.http.get(format!("{}{path}", self.url));
        let response = request.bearer_auth(crate::dialect::token(None)?).send().await?;
        Ok(response.error_for_status()?.text().await?)
    }

    /// The sum of the samples that begin so.
    pub async fn metric(&self, start: &str) -> Result<f64> {
        let (page, start) = (self.get("/metrics").await?, format!("trackside_{start}"));
        let samples = page.lines().filter(|line| line.starts_with(&start));
        let values = samples.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok());
        values.reduce(|sum, value| sum + value).with_context(|| format!("no metric {start}"))
    }

    /// Waits until the record has all that came over the bus, and fails if any was shed.
    pub async fn recorded(&self) -> Result<()> {
        until("the record", async || Ok(self.metric("record_lag_events").await? == 0.0)).await?;
        let shed = self.metric(r#"queue_shed_total{queue="record""#).await?;
        ensure!(shed == 0.0, "the record's queue shed {shed} events");
        Ok(())
    }

    /// Of all its threads, in user code and in the kernel.
    pub fn cpu_seconds(&self) -> Result<f64> {
        const TICKS_A_SECOND: f64 = 100.0;
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.pid))?;
        let times = stat.rsplit(')').next().unwrap_or_default().split(' ').skip(12).take(2);
        Ok(times.map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
    }

    /// `RssAnon` for the heap and stacks now, or `VmHWM` for the most that it has ever held.
    pub fn memory_bytes(&self, field: &str) -> Result<f64> {
        Ok(status_field(&self.pid, field)?.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
    }
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let began = Instant::now();
    while !holds().await? {
        ensure!(began.elapsed() < PATIENCE, "waited {PATIENCE:?} for {what}");
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    Ok(())
}

pub fn trust_in_certificate() -> Result<rustls::ClientConfig> {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(CERTIFICATE)?)?;
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let builder = rustls::ClientConfig::builder_with_provider(provider.into());
    let builder = builder.with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

fn status_field(pid: &str, name: &str) -> Result<String> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    Ok(value.with_context(|| format!("/proc has no {name}"))?.trim().to_owned())
}

/// Pins the main thread, and so those that it starts from now on.
fn pin_self(cores: &str) -> Result<()> {
    let arguments = ["-p", "-c", cores, &std::process::id().to_string()];
    let done = std::process::Command::new("taskset").args(arguments).output();
    ensure!(done.context("cannot run taskset")?.status.success(), "taskset failed");
    Ok(())
}
