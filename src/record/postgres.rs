//! Reaching PostgreSQL: URLs as libpq reads them, the primary among several hosts, and poolers.

use std::str::FromStr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Executor, PgConnection, Row};

use super::StoreError;
use super::session::Session;

const CONNECT_DEADLINE: Duration = Duration::from_millis(2500);

/// - A writer that freezes holds the record's lock until the server ends its session.
/// - An acknowledgement must mean that the commit is on disk, whatever the server's default.
/// - A plan made while a table was empty is kept, and would scan the table once it is not.
macro_rules! settings {
    (only_for_the_transaction: $local:literal) => {
        concat!(
            "SELECT set_config(name, value, ",
            $local,
            ") FROM (VALUES
                ('search_path', 'trackside'),
                ('idle_in_transaction_session_timeout', '3s'),
                ('statement_timeout', '6s'),
                ('default_transaction_isolation', 'read committed'),
                ('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),
                ('enable_seqscan', 'off'), ('enable_hashjoin', 'off'), ('enable_mergejoin', 'off'),
                ('jit', 'off')) AS settings (name, value)"
        )
    };
}

pub(super) const BEGIN_POOLED: &str =
    concat!("BEGIN ISOLATION LEVEL READ COMMITTED;", settings!(only_for_the_transaction: true));

pub(super) struct Cluster {
    hosts: Vec<PgConnectOptions>,
    /// The host that was last found to be the primary.
    primary: AtomicUsize,
    is_pooled: AtomicBool,
}

impl Cluster {
    pub(super) fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.split_once("://")?;
        let (authority, rest) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (user, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut pairs: Vec<_> = query.split('&').collect();
        // The record is always on the primary, and the library would warn of this key.
        pairs.retain(|pair| !pair.starts_with("target_session_attrs="));
        let hosts = take_listed_hosts(&mut pairs)
            .unwrap_or_else(|| hosts.split(',').map(Into::into).collect());
        let has_root = pairs.iter().any(|pair| pair.starts_with("sslrootcert="))
            || std::env::var_os("PGSSLROOTCERT").is_some();
        let host = |host: String| {
            // The library wants a host after a user, though the query may name another.
            let host = if host.is_empty() && !user.is_empty() { "localhost" } else { &host };
            let url = format!("{scheme}://{user}{host}{path}?{}", pairs.join("&"));
            let options = PgConnectOptions::from_str(&url).ok()?;
            let mode = match options.get_ssl_mode() {
                PgSslMode::Require if has_root => PgSslMode::VerifyCa,
                mode => mode,
            };
            // PgBouncer refuses `extra_float_digits`, and the record holds no floats.
            let options = options.ssl_mode(mode).extra_float_digits(None);
            Some(options.statement_cache_capacity(256).disable_statement_logging())
        };
        let hosts = hosts.into_iter().map(host).collect::<Option<_>>()?;
        Some(Self { hosts, primary: AtomicUsize::new(0), is_pooled: AtomicBool::new(false) })
    }

    /// The primary's options, unless a pooler is in the way.
    #[cfg(feature = "hub")]
    pub(super) fn direct_options(&self) -> Option<PgConnectOptions> {
        self.hosts
            .get(self.primary.load(Relaxed))
            .filter(|_| !self.is_pooled.load(Relaxed))
            .cloned()
    }

    pub(super) async fn connect(&self) -> Result<Session, StoreError> {
        let (first, mut reasons) = (self.primary.load(Relaxed), Vec::new());
        for (index, host) in
            self.hosts.iter().enumerate().cycle().skip(first).take(self.hosts.len())
        {
            let reason = match tokio::time::timeout(CONNECT_DEADLINE, self.connect_to(host)).await {
                Ok(Ok(session)) => {
                    self.primary.store(index, Relaxed);
                    return Ok(session);
                }
                Ok(Err(error)) => error.to_string(),
                Err(_) => format!("no answer within {CONNECT_DEADLINE:?}"),
            };
            reasons.push(format!("{}:{}: {reason}", host.get_host(), host.get_port()));
            // The caller's own deadline may end this round, so the next begins further on.
            let next = (index + 1) % self.hosts.len();
            let _ = self.primary.compare_exchange(index, next, Relaxed, Relaxed);
        }
        Err(StoreError::Unavailable(reasons.join("; ")))
    }

    /// A pooler refuses or drops a setting that is sent with the greeting, which gives it away.
    async fn connect_to(&self, host: &PgConnectOptions) -> Result<Session, StoreError> {
        let marked = host.clone().options([("trackside.direct", "on")]);
        let mut connection = match self.is_pooled.load(Relaxed) {
            true => host.connect().await?,
            false => match marked.connect().await {
                Err(sqlx::Error::Database(error)) if error.message().contains("options") => {
                    host.connect().await?
                }
                other => other?,
            },
        };
        let (is_direct, is_read_only) = inspect(&mut connection).await?;
        if is_read_only {
            let why = "it is read-only, as a standby is; name the primary";
            return Err(StoreError::Unavailable(why.into()));
        }
        if !is_direct {
            self.is_pooled.store(true, Relaxed);
            return Ok(Session::Pooled(connection));
        }
        connection.execute(sqlx::raw_sql(settings!(only_for_the_transaction: false))).await?;
        Ok(Session::Postgres(connection))
    }
}

/// The hosts of `host=a,b&port=1,2`, if the query lists several. One port serves them all.
fn take_listed_hosts(pairs: &mut Vec<&str>) -> Option<Vec<String>> {
    let hosts =
        pairs.iter().find_map(|pair| pair.strip_prefix("host=")).filter(|it| it.contains(','))?;
    let ports = pairs.iter().find_map(|pair| pair.strip_prefix("port=")).unwrap_or("5432");
    pairs.retain(|pair| !pair.starts_with("host=") && !pair.starts_with("port="));
    Some(
        hosts
            .split(',')
            .zip(ports.split(',').cycle())
            .map(|(host, port)| format!("{host}:{port}"))
            .collect(),
    )
}

async fn inspect(connection: &mut PgConnection) -> Result<(bool, bool), sqlx::Error> {
    let select = "SELECT current_setting('trackside.direct', true) IS NOT DISTINCT FROM 'on',
        current_setting('transaction_read_only') = 'on'";
    let row = connection.fetch_one(sqlx::raw_sql(select)).await?;
    Ok((row.try_get(0)?, row.try_get(1)?))
}
