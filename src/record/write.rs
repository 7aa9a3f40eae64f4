//! One commit of what publishers have sent.

use std::sync::Arc;

use foldhash::HashMap;

use super::heartbeats::Heartbeat;
use super::run_batch::{Origin, RunBatch};
use super::sql::{Param, Row, sql};
use super::transaction::ROW_BYTES;
use super::{Store, StoreError};
use crate::event::course::{Course, Placement};
use crate::event::cursor::{Cursor, Gap, Recorded};
use crate::event::grant::Grant;
use crate::event::read::{Identity, UNDATED_WINDOW_MS};
use crate::event::{Event, LogLevel, LogLine, Manifest, Message, Text, Timestamp};

/// How long a hub stays the one that writes what the bus brings, after its last commit of that.
const CLAIM_MS: i64 = 1000;
/// After this many messages, sockets get a turn.
const TURN: usize = 256;

/// Messages that are recorded together or not at all.
#[derive(Clone, Copy)]
pub(super) struct Submission<'a> {
    pub(super) messages: &'a [Message],
    pub(super) source: Source<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    /// Runs in this process, and whatever else no other hub is going to write.
    Own,
    /// The bus, as heard by the hub with this number. Unless they are overdue, the messages are
    /// left to another hub that is writing the same.
    Bus { hub: i64, is_overdue: bool },
    /// A publisher that awaits an answer.
    Request(&'a Grant),
}

#[derive(Default)]
pub(crate) struct Accepted {
    /// The events that were not recorded before.
    pub(crate) recorded: Vec<Recorded>,
    pub(crate) cursor: Cursor,
    /// As far as their sender may speak for their runs.
    pub(crate) heartbeats: Vec<Heartbeat>,
    /// The runs that were named and are asked to stop.
    pub(crate) cancel: Vec<Text>,
    /// Another hub writes what the bus brings.
    pub(super) is_left_to_another: bool,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("{0}")]
    Forbidden(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A log line as it is stored and shown.
#[derive(serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(rename = "LogLine"))]
pub(crate) struct StoredLine {
    pub(crate) timestamp: Timestamp,
    pub(crate) level: LogLevel,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) target: Option<Text>,
    pub(crate) message: Text,
}

/// What makes a message the same as another.
pub(super) fn identify(message: &Message) -> Option<Identity> {
    match message {
        Message::Event(event) => Some(event.identity()),
        Message::Log(line) => Some(Identity::of(&line.run, &line.id)),
        _ => None,
    }
}

impl Store {
    /// Writes all but the heartbeats.
    pub(super) async fn write(
        &self,
        submissions: &[Submission<'_>],
        gaps: &[Gap],
    ) -> Result<Vec<Result<Accepted, Refusal>>, StoreError> {
        if let Some(reserve) = self.0.writes.server().reserve().filter(|it| it.is_given_up()) {
            reserve.set_aside().await?;
        }
        let identities: Vec<Vec<_>> =
            submissions.iter().map(|it| it.messages.iter().map(identify).collect()).collect();
        let mut batch = Batch::new(RunBatch::new(self.begin().await?));
        let claims: Vec<_> = submissions.iter().map(|it| batch.claims(it)).collect();
        let all = || submissions.iter().zip(&identities).zip(claims.iter().copied());
        let is_taken = |it: &Submission<'_>, is_claimed| {
            is_claimed || matches!(it.source, Source::Bus { is_overdue: true, .. })
        };
        let mut messages = Vec::new();
        for ((submission, identities), _) in
            all().filter(|((it, _), is_claimed)| is_taken(it, *is_claimed))
        {
            messages.extend(submission.messages.iter().zip(identities.iter().copied()));
        }
        batch.load(&messages).await?;
        let mut results = Vec::new();
        for ((submission, identities), is_claimed) in all() {
            let result = match is_taken(submission, is_claimed) {
                true => batch.take(submission, identities).await,
                false => Ok(Accepted::default()),
            };
            results.push(result.map(|it| Accepted { is_left_to_another: !is_claimed, ..it }));
        }
        gaps.iter().try_for_each(|gap| batch.run_batch.tx.append_gap(*gap))?;
        batch.commit().await.map(|()| results)
    }

    /// When each of these log lines was last recorded.
    pub(super) async fn find_lines(
        &self,
        keys: Vec<Param>,
    ) -> Result<HashMap<i64, i64>, StoreError> {
        find_lines(&mut self.read().await?, keys).await
    }
}

async fn find_lines(
    connection: &mut super::Connection,
    keys: Vec<Param>,
) -> Result<HashMap<i64, i64>, StoreError> {
    let select = sql!("SELECT identity_key, recorded_at FROM logs WHERE identity_key");
    let read = |row: &Row| Ok((row.int(0)?, row.int(1)?));
    let mut found = connection.all_among(select, keys, sql!(""), read).await?;
    found.sort_unstable();
    Ok(found.into_iter().collect())
}

struct Batch {
    run_batch: RunBatch,
    /// When each log line was last recorded.
    seen_lines: HashMap<i64, i64>,
    lines: Vec<[Param; 5]>,
    manifests: HashMap<Text, Arc<Manifest>>,
}

impl Batch {
    fn new(run_batch: RunBatch) -> Self {
        Self {
            run_batch,
            seen_lines: HashMap::default(),
            lines: Vec::new(),
            manifests: HashMap::default(),
        }
    }

    /// Whether the submission is this hub's to write.
    fn claims(&mut self, submission: &Submission<'_>) -> bool {
        let Source::Bus { hub, .. } = submission.source else { return true };
        if submission.messages.is_empty() {
            return true;
        }
        let (now, meta) = (self.run_batch.tx.now, &mut self.run_batch.tx.meta);
        // A claim that ends too far ahead was made under a wrong clock.
        let is_claimed = (now..=now + CLAIM_MS).contains(&meta.bus_writer_until);
        if is_claimed && meta.bus_writer != hub {
            return false;
        }
        (meta.bus_writer, meta.bus_writer_until) = (hub, now + CLAIM_MS);
        true
    }

    async fn load(&mut self, messages: &[(&Message, Option<Identity>)]) -> Result<(), StoreError> {
        let (mut runs, mut events, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for (message, identity) in messages {
            match (message, *identity) {
                (Message::Event(event), Some(identity)) => {
                    runs.push(&event.run);
                    events.push((&**event, identity));
                }
                (Message::Log(line), Some(identity)) => {
                    runs.push(&line.run);
                    lines.push(identity.key.into());
                }
                _ => {}
            }
        }
        self.run_batch.load(runs).await?;
        self.run_batch.load_identities(events.into_iter()).await?;
        self.seen_lines = find_lines(&mut self.run_batch.tx.connection, lines).await?;
        Ok(())
    }

    async fn take(
        &mut self,
        submission: &Submission<'_>,
        identities: &[Option<Identity>],
    ) -> Result<Accepted, Refusal> {
        let origin = match submission.source {
            Source::Request(grant) => {
                self.check(submission.messages, grant).map_err(Refusal::Forbidden)?;
                Origin::Direct
            }
            Source::Own | Source::Bus { .. } => Origin::Broadcast,
        };
        let mut cancel = Vec::new();
        for (index, (message, identity)) in submission.messages.iter().zip(identities).enumerate() {
            if index % TURN == TURN - 1 {
                tokio::task::yield_now().await;
            }
            match (message, *identity) {
                (Message::Event(event), Some(identity)) => {
                    self.run_batch.record(event, identity, origin);
                    let row = self.run_batch.run(&event.run).filter(|row| row.is_asked_to_stop());
                    cancel.extend(row.map(|_| event.run.clone()));
                }
                (Message::Log(line), Some(identity)) => self.take_line(line, identity)?,
                (Message::Manifest(manifest), _) => {
                    self.manifests.insert(manifest.train_name.clone(), manifest.clone());
                }
                _ => {}
            }
        }
        let recorded = std::mem::take(&mut self.run_batch.recorded);
        Ok(Accepted { recorded, cursor: self.run_batch.tx.head(), cancel, ..Accepted::default() })
    }

    /// Plays the messages on copies of their runs. A run must be the token's both before and
    /// after each, so that it can be neither taken over nor given away.
    fn check(&self, messages: &[Message], grant: &Grant) -> Result<(), String> {
        let mut copies: HashMap<Text, Course> = HashMap::default();
        let covers = |run: &Text, it: &Course| grant.covers_run(run, &it.train, it.tags.as_ref());
        let refused =
            |run: &Text| format!("the token does not allow publishing to the run {run:?}");
        for message in messages.iter().filter(|_| grant.is_narrowed()) {
            let current = |run: &Text| {
                copies.get(run).or_else(|| self.run_batch.run(run).map(|it| it.course()))
            };
            match message {
                Message::Event(event) => {
                    let (before, mut event) = (current(&event.run), Event::clone(event));
                    let was_covered = before.is_none_or(|course| covers(&event.run, course));
                    let mut course = before.cloned().unwrap_or_default();
                    let is_repeat =
                        course.place(&mut event, self.run_batch.tx.now) == Placement::Repeat;
                    if !was_covered
                        || !covers(&event.run, &course)
                        || !is_repeat && !grant.covers(&event)
                    {
                        return Err(refused(&event.run));
                    }
                    copies.insert(event.run, course);
                }
                Message::Log(line)
                    if !current(&line.run).is_some_and(|it| covers(&line.run, it)) =>
                {
                    return Err(refused(&line.run));
                }
                Message::Manifest(manifest) if !grant.covers_train(&manifest.train_name) => {
                    let train = &manifest.train_name;
                    return Err(format!("the token does not allow a manifest for {train:?}"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn take_line(&mut self, line: &LogLine, identity: Identity) -> Result<(), StoreError> {
        let now = self.run_batch.tx.now;
        let is_repeat = |at: &i64| !identity.undated || now - at <= UNDATED_WINDOW_MS;
        if self.seen_lines.get(&identity.key).is_some_and(is_repeat) {
            return Ok(());
        }
        self.seen_lines.insert(identity.key, now);
        self.run_batch.see_life(&line.run, None);
        let LogLine { timestamp, level, target, message, run, .. } = line.clone();
        let body = serde_json::to_string(&StoredLine { timestamp, level, target, message })?;
        let tx = &mut self.run_batch.tx;
        tx.meta.log_head += 1;
        tx.count_bytes(body.len() + 2 * (run.len() + ROW_BYTES));
        let id = tx.meta.log_head;
        self.lines.push([id.into(), (&run).into(), identity.key.into(), now.into(), body.into()]);
        Ok(())
    }

    async fn commit(mut self) -> Result<(), StoreError> {
        let manifests = self.manifests.iter().map(|(train, manifest)| {
            Ok([Param::from(train), serde_json::to_string(manifest)?.into()])
        });
        let manifests = manifests.collect::<Result<_, StoreError>>()?;
        let connection = &mut self.run_batch.tx.connection;
        let or_update = "ON CONFLICT (train) DO UPDATE SET body = excluded.body
            WHERE manifests.body <> excluded.body RETURNING train";
        let (insert, train) =
            (sql!("INSERT INTO manifests (train, body)"), |row: &Row| Ok(row.text(0)?.into()));
        let changed = connection.all_with_rows(insert, manifests, or_update, train).await?;
        connection.revise_trains(changed).await?;
        let table = "logs (id, external_id, identity_key, recorded_at, body)";
        connection.insert(table, self.lines).await?;
        self.run_batch.commit().await.map(drop)
    }
}

impl super::Connection {
    /// Tells whoever watches these trains that something about them has changed. It needs the lock.
    pub(super) async fn revise_trains(&mut self, trains: Vec<Text>) -> Result<(), StoreError> {
        if trains.is_empty() {
            return Ok(());
        }
        let last = sql!("SELECT revision FROM trains ORDER BY revision DESC LIMIT 1");
        let next = self.first(last, |row| row.int(0)).await?.unwrap_or(0) + 1;
        let rows = trains.iter().zip(next..).map(|(train, it)| [Param::from(train), it.into()]);
        let or_update = "ON CONFLICT (train) DO UPDATE SET revision = excluded.revision";
        self.execute_with_rows("INSERT INTO trains (train, revision)", rows.collect(), or_update)
            .await
    }
}
