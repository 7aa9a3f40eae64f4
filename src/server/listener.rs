//! The accept loop, with the limits and deadlines that `axum::serve` does not have.

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;

use super::event_stream::Takeover;
use super::head_timer::HeadTimer;
use super::{App, Problem};
use crate::SetupError;
use crate::fanout::Io;

/// Descriptors that connections leave to the database, the bus and files.
const RESERVED_DESCRIPTORS: u64 = 64;
const MOST_PLACES: usize = 1 << 28;
const LAST_REQUESTS: Duration = Duration::from_secs(5);
const LINGER: Duration = Duration::from_secs(2);
const FULL: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\
    content-type: application/problem+json\r\n\r\n{\"type\":\"about:blank\",\
    \"title\":\"Service Unavailable\",\"status\":503,\
    \"detail\":\"the hub has too many connections (limits.connections)\"}";

#[derive(Clone)]
pub(crate) struct Options {
    pub(crate) connections: usize,
    pub(crate) headers: Duration,
    pub(crate) idle: Duration,
    pub(crate) tls: Option<TlsAcceptor>,
}

pub(crate) fn load_tls(cert: &Path, key: &Path) -> Result<TlsAcceptor, SetupError> {
    let unreadable = |setting, path: &Path| {
        let path = path.display().to_string();
        move |error| SetupError::setting(setting, format!("cannot read {path} as PEM: {error}"))
    };
    let chain = CertificateDer::pem_file_iter(cert).and_then(Iterator::collect);
    let chain = chain.map_err(unreadable("tls.cert", cert))?;
    let key = PrivateKeyDer::from_pem_file(key).map_err(unreadable("tls.key", key))?;
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
    Ok(Arc::new(config.map_err(|error| SetupError::setting("tls.cert", error))?).into())
}

/// One permit for each descriptor that connections, and the files that they move, may use.
pub(super) fn spare_descriptors() -> Arc<Semaphore> {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    let spare = limit.map_or(u64::MAX, |all| all - RESERVED_DESCRIPTORS.min(all / 2));
    Arc::new(Semaphore::new(spare.min(MOST_PLACES as u64) as usize))
}

impl App {
    pub(super) fn place_for_a_file(&self) -> Result<OwnedSemaphorePermit, Problem> {
        self.descriptors
            .clone()
            .try_acquire_owned()
            .map_err(|_| Problem::unavailable("the hub has too many open files; try again"))
    }
}

/// Serves until `stop`, and then lets the requests that are under way finish.
pub(crate) async fn serve(
    app: &Arc<App>,
    listener: TcpListener,
    options: &Options,
    stop: CancellationToken,
) {
    let places = Arc::new(Semaphore::new(options.connections.min(MOST_PLACES)));
    let (router, connections) = (app.router(), TaskTracker::new());
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let take = |from: &Arc<Semaphore>| from.clone().try_acquire_owned();
        match (accepted, take(&places).and_then(|place| Ok([place, take(&app.descriptors)?]))) {
            (Ok((stream, peer)), Ok(place)) => {
                connections.spawn(converse(
                    stream,
                    peer,
                    place,
                    router.clone(),
                    options.clone(),
                    stop.clone(),
                ));
            }
            (Ok((stream, _)), Err(_)) => {
                app.access.refused_connections.fetch_add(1, Relaxed);
                if options.tls.is_none() {
                    turn_away(&stream);
                }
            }
            (Err(error), _) if error.kind() == io::ErrorKind::ConnectionAborted => {}
            (Err(error), _) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(250)).await;
            }
        }
    }
    drop(listener);
    connections.close();
    let _ = tokio::time::timeout(LAST_REQUESTS, connections.wait()).await;
}

/// Says why, if that can be done at once. An unread request would make the close a reset.
fn turn_away(stream: &TcpStream) {
    let socket = socket2::SockRef::from(stream);
    let _ = io::Read::read(&mut &*socket, &mut [0; 4096]);
    let _ = socket.send(FULL);
}

async fn converse(
    stream: TcpStream,
    peer: SocketAddr,
    place: [OwnedSemaphorePermit; 2],
    router: Router,
    options: Options,
    stop: CancellationToken,
) -> io::Result<()> {
    stream.set_nodelay(true)?;
    // Lets pings find a peer that has vanished, and frees a response that nobody reads.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(Duration::from_secs(60)))?;
    let io: Box<dyn Io> = match &options.tls {
        Some(tls) => {
            Box::new(Box::pin(tokio::time::timeout(options.headers, tls.accept(stream))).await??)
        }
        None => Box::new(stream),
    };
    let (takeovers, mut takeover) = mpsc::channel(1);
    let service = hyper::service::service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(OwnListener);
        let (answer, takeovers) = (router.clone().oneshot(request), takeovers.clone());
        async move {
            let Ok(response) = answer.await;
            if let Some(reader) = Takeover::asked_by(&response) {
                let _ = takeovers.send((reader, response.into_parts().0.headers)).await;
                return std::future::pending().await;
            }
            Ok::<_, std::convert::Infallible>(response)
        }
    });
    let reads = Arc::<AtomicU64>::default();
    let mut connection = http1::Builder::new()
        .timer(HeadTimer { reads: reads.clone(), idle: options.idle, headers: options.headers })
        .header_read_timeout(options.headers)
        .max_buf_size(256 << 10)
        .serve_connection(TokioIo::new(Socket { io, place, reads, linger: None }), service)
        .with_upgrades();
    tokio::select! {
        biased;
        _ = &mut connection => {}
        Some((reader, headers)) = takeover.recv() => {
            if let Some(parts) = connection.into_parts() {
                reader.take_over(parts.io.into_inner(), headers).await?;
            }
        }
        () = stop.cancelled() => {
            Pin::new(&mut connection).graceful_shutdown();
            let _ = connection.await;
        }
    }
    Ok(())
}

/// Marks the requests whose sockets can be taken over.
#[derive(Clone)]
pub(super) struct OwnListener;

impl Io for TcpStream {}
impl Io for tokio_rustls::server::TlsStream<TcpStream> {}

/// A connection while it speaks HTTP. An upgrade takes it apart.
pub(super) struct Socket {
    pub(super) io: Box<dyn Io>,
    pub(super) place: [OwnedSemaphorePermit; 2],
    reads: Arc<AtomicU64>,
    linger: Option<Pin<Box<tokio::time::Sleep>>>,
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let read = ready!(Pin::new(&mut self.io).poll_read(cx, buffer));
        self.reads.fetch_add(1, Relaxed);
        Poll::Ready(read)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        parts: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(cx)
    }

    /// Reads on for a moment, so that a client that is still sending a refused body gets the
    /// refusal and not a reset.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        let Self { io, linger, .. } = self.get_mut();
        if linger.is_none() {
            ready!(Pin::new(&mut *io).poll_shutdown(cx))?;
        }
        let deadline = linger.get_or_insert_with(|| Box::pin(tokio::time::sleep(LINGER)));
        let mut scrap = [std::mem::MaybeUninit::uninit(); 16 << 10];
        while deadline.as_mut().poll(cx).is_pending() {
            let mut scrap = ReadBuf::uninit(&mut scrap);
            if ready!(Pin::new(&mut *io).poll_read(cx, &mut scrap)).is_err()
                || scrap.filled().is_empty()
            {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}
