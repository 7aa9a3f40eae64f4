//! From a Redis URL to the server to use now.

use std::sync::atomic::{AtomicUsize, Ordering};

use redis::io::tcp::TcpSettings;
use redis::sentinel::{Sentinel, SentinelNodeConnectionInfo};
use redis::{
    Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion, RedisResult,
    TlsMode,
};

pub(super) enum Address {
    Single(ConnectionInfo),
    Sentinel {
        sentinels: Rotation,
        master: String,
        node: Box<SentinelNodeConnectionInfo>,
    },
    /// A cluster carries a plain PUBLISH to all its nodes, so any living one will do.
    Cluster {
        nodes: Rotation,
    },
}

/// Each attempt begins with the next server, so that a frozen one cannot stop them all.
pub(super) struct Rotation {
    servers: Vec<ConnectionInfo>,
    turn: AtomicUsize,
}

impl Rotation {
    fn new(servers: Vec<ConnectionInfo>) -> Self {
        Self { servers, turn: AtomicUsize::new(0) }
    }

    fn next(&self) -> ConnectionInfo {
        self.servers[self.turn.fetch_add(1, Ordering::Relaxed) % self.servers.len()].clone()
    }
}

const SENTINEL_POLL: std::time::Duration = std::time::Duration::from_secs(1);
const FORMS: &str = "write redis://HOST:PORT, redis+sentinel://HOST:PORT,HOST:PORT/MASTER or \
                     redis+cluster://HOST:PORT,HOST:PORT, and percent-encode a password";

fn server(url: &str) -> Result<ConnectionInfo, String> {
    let info = url.into_connection_info().map_err(|error| format!("{error}; {FORMS}"))?;
    let redis = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
    Ok(info.set_redis_settings(redis).set_tcp_settings(TcpSettings::default().set_nodelay(true)))
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self, String> {
        let (scheme, rest) = url.split_once("://").ok_or(FORMS)?;
        let (scheme, layout) = match scheme.split_once('+') {
            Some(parts @ (_, "sentinel" | "cluster")) => parts,
            _ => return server(url).map(Self::Single),
        };
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (authority, master) = rest.split_once('/').unwrap_or((rest, ""));
        let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let servers = hosts.split(',').map(|host| server(&format!("{scheme}://{login}{host}")));
        let servers = servers.collect::<Result<Vec<_>, _>>()?;
        if layout == "cluster" {
            return Ok(Self::Cluster { nodes: Rotation::new(servers) });
        }
        if master.is_empty() {
            return Err(format!("the master's name is missing; {FORMS}"));
        }
        let mut node = SentinelNodeConnectionInfo::default()
            .set_redis_connection_info(servers[0].redis_settings().clone())
            .set_tcp_settings(servers[0].tcp_settings().clone());
        if scheme == "rediss" {
            node = node.set_tls_mode(TlsMode::Secure);
        }
        let mut login = redis::RedisConnectionInfo::default();
        for (key, value) in url::form_urlencoded::parse(query.as_bytes()) {
            login = match &*key {
                "sentinel_username" => login.set_username(value),
                "sentinel_password" => login.set_password(value),
                _ => return Err("only sentinel_username and sentinel_password may follow".into()),
            };
        }
        let sentinels = servers.into_iter().map(|server| server.set_redis_settings(login.clone()));
        let sentinels = Rotation::new(sentinels.collect());
        Ok(Self::Sentinel { sentinels, master: master.into(), node: Box::new(node) })
    }

    /// Ends when a sentinel names another primary than this one. A failover across a partition
    /// leaves the old one its role and its clients, so only the sentinels can tell.
    pub(super) async fn moved_from(&self, server: &ConnectionAddr) {
        let Self::Sentinel { sentinels, master, .. } = self else {
            return std::future::pending().await;
        };
        let (ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. }) = server
        else {
            return std::future::pending().await;
        };
        let mut connection = None;
        loop {
            tokio::time::sleep(SENTINEL_POLL).await;
            let ask = async {
                let mut sentinel = match connection.take() {
                    Some(sentinel) => sentinel,
                    None => {
                        Client::open(sentinels.next())?.get_multiplexed_async_connection().await?
                    }
                };
                let mut command = redis::cmd("SENTINEL");
                let named = command
                    .arg("GET-MASTER-ADDR-BY-NAME")
                    .arg(master)
                    .query_async(&mut sentinel)
                    .await?;
                connection = Some(sentinel);
                RedisResult::<Option<(String, u16)>>::Ok(named)
            };
            if ask.await.ok().flatten().is_some_and(|named| (&named.0, &named.1) != (host, port)) {
                return;
            }
        }
    }

    pub(super) async fn resolve(&self) -> RedisResult<Client> {
        match self {
            Self::Single(server) => Client::open(server.clone()),
            Self::Cluster { nodes } => Client::open(nodes.next()),
            Self::Sentinel { sentinels, master, node } => {
                Sentinel::build(vec![sentinels.next()])?.async_master_for(master, Some(node)).await
            }
        }
    }
}
