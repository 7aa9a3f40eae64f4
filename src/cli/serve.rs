//! `trackside serve`.

use std::net::SocketAddr;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::flags::HubFlags;
use super::terminal::print;
use crate::config::{Log, LogFormat, Settings};
use crate::{Hub, SetupError};

/// Room for a crowd that connects at once. The kernel lowers it to `somaxconn`.
const ACCEPT_QUEUE: u32 = 65_535;

pub(super) async fn serve(flags: HubFlags) -> anyhow::Result<()> {
    let settings = flags.settings()?;
    let stop = prepare_process(&settings)?;
    let (hub, listener, url) = start(settings).await?;
    print(format_args!("Trackside is listening on {url}"))?;
    Ok(hub.serve(listener, stop).await?)
}

/// Sets up logs and limits. The future ends when the process is asked to stop.
pub(super) fn prepare_process(
    settings: &Settings,
) -> anyhow::Result<impl Future<Output = ()> + use<>> {
    start_logging(settings)?;

    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
    // Handled, a write past the limit on a file's size is an error, as on a full disk.
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);

    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
        tracing::info!("stopping");
    })
}

pub(super) fn start_logging(settings: &Settings) -> Result<(), SetupError> {
    let logs = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let logs = match settings.log.format {
        LogFormat::Text => logs.with_ansi(console::colors_enabled_stderr()).boxed(),
        LogFormat::Json => logs.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(logs.with_filter(log_filter(&settings.log)?)).init();
    Ok(())
}

/// Libraries are kept quiet: at their finer levels they log whole requests, tokens included.
pub(super) fn log_filter(log: &Log) -> Result<Targets, SetupError> {
    let unknown =
        |_| SetupError::setting("log.level", "it must be error, warn, info, debug or trace");
    let level: LevelFilter = log.level.as_deref().unwrap_or("info").parse().map_err(unknown)?;
    Ok(Targets::new().with_target("trackside", level))
}

pub(super) async fn address(settings: &Settings) -> Result<SocketAddr, SetupError> {
    let found = tokio::net::lookup_host(&settings.listen).await.ok().and_then(|mut all| all.next());
    let unknown = || {
        SetupError::setting(
            "listen",
            format!("{:?} is not an address such as 127.0.0.1:7400", settings.listen),
        )
    };
    let address = found.ok_or_else(unknown)?;
    settings.check_exposure(address).map(|()| address)
}

/// Returns the hub, its listener and its URL.
pub(super) async fn start(mut settings: Settings) -> anyhow::Result<(Hub, TcpListener, String)> {
    let address = address(&settings).await?;
    let listener = bind(address)
        .with_context(|| format!("cannot listen on {address} (choose another with --listen)"))?;
    settings.listen = listener.local_addr()?.to_string();
    let (url, bus) = (settings.own_url(), settings.bus()?);
    Ok((Hub::start(settings, bus, Vec::new()).await?, listener, url))
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(ACCEPT_QUEUE)
}
