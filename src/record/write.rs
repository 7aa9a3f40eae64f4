//! One commit of what publishers have sent.

use std::sync::Arc;

use foldhash::HashMap;

use super::leases::renew_leases;
use super::ledger::Ledger;
use super::log::Entry;
use super::sql::{Param, Sql, sql};
use super::{Store, StoreError, Transaction};
use crate::event::course::Course;
use crate::event::cursor::Cursor;
use crate::event::grant::Grant;
use crate::event::read::Identity;
use crate::event::{Event, LogLevel, LogLine, Manifest, Message, Text, Timestamp};

/// Messages that are recorded together or not at all.
#[derive(Clone, Copy)]
pub(super) struct Submission<'a> {
    pub(super) messages: &'a [Message],
    /// Of a publisher that awaits an answer. What the bus or a run brings has none.
    pub(super) grant: Option<&'a Grant>,
}

#[derive(Default)]
pub(crate) struct Accepted {
    /// The events that were not recorded before.
    pub(crate) entries: Vec<Entry>,
    pub(crate) cursor: Cursor,
    /// The open runs that a heartbeat named, and that its sender may speak for.
    pub(crate) renewed: Vec<Text>,
    /// The runs that were named and are asked to stop.
    pub(crate) cancel: Vec<Text>,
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

/// The run that a message is about, and what makes it the same as another.
fn identify(message: &Message) -> Option<(&Text, Identity)> {
    match message {
        Message::Event(event) => Some((&event.run, Identity::of(&event.run, &event.id))),
        Message::Log(line) => Some((&line.run, Identity::of(&line.run, &line.id))),
        _ => None,
    }
}

impl Store {
    pub(super) async fn write(
        &self,
        submissions: &[Submission<'_>],
        default_lease_ms: i64,
    ) -> Result<Vec<Result<Accepted, Refusal>>, StoreError> {
        let messages: Vec<_> = submissions.iter().flat_map(|each| each.messages).collect();
        let identities: Vec<_> = messages.iter().map(|message| identify(message)).collect();
        let mut batch = Batch::load(self.begin().await?, &messages, &identities).await?;
        let (mut results, mut identities) = (Vec::new(), &identities[..]);
        for submission in submissions {
            let own;
            (own, identities) = identities.split_at(submission.messages.len());
            results.push(batch.take(submission, own));
        }
        batch.save().await?;
        for (submission, result) in submissions.iter().zip(&mut results) {
            if let Ok(accepted) = result {
                renew_leases(&mut batch.tx, submission, default_lease_ms, accepted).await?;
            }
        }
        batch.tx.commit().await?;
        Ok(results)
    }
}

struct Batch {
    tx: Transaction,
    ledger: Ledger,
    lines: Vec<[Param; 5]>,
    manifests: HashMap<Text, Arc<Manifest>>,
}

impl Batch {
    async fn load(
        mut tx: Transaction,
        messages: &[&Message],
        identities: &[Option<(&Text, Identity)>],
    ) -> Result<Self, StoreError> {
        let mut ledger = Ledger::default();
        let runs = identities.iter().flatten().map(|(run, _)| *run).collect();
        ledger.load_runs(&mut tx, runs).await?;
        let (mut events, mut lines) = (Vec::new(), Vec::new());
        for (message, identity) in messages.iter().zip(identities) {
            match message {
                Message::Log(_) => lines.extend(identity.map(|(_, it)| Param::from(it.key))),
                _ => events.extend(*identity),
            }
        }
        ledger.load_events(&mut tx, events).await?;
        let select = sql!("SELECT identity_key, recorded_at FROM logs WHERE identity_key IN");
        for sql in Sql::for_lists(select, lines, sql!("")) {
            ledger.seen.load(&mut tx, sql).await?;
        }
        Ok(Self { tx, ledger, lines: Vec::new(), manifests: HashMap::default() })
    }

    fn take(
        &mut self,
        submission: &Submission<'_>,
        identities: &[Option<(&Text, Identity)>],
    ) -> Result<Accepted, Refusal> {
        if let Some(grant) = submission.grant.filter(|grant| grant.is_narrowed()) {
            self.check(submission.messages, grant).map_err(Refusal::Forbidden)?;
        }
        let (mut accepted, is_owed) = (Accepted::default(), submission.grant.is_some());
        for (message, identity) in submission.messages.iter().zip(identities) {
            match (message, *identity) {
                (Message::Event(event), Some((run, identity))) => {
                    let event = Event::clone(event);
                    accepted.entries.extend(self.ledger.record(
                        &mut self.tx,
                        event,
                        identity,
                        is_owed,
                    ));
                    let row =
                        self.ledger.runs.get(run).filter(|row| row.course.phase.may_be_alive());
                    accepted
                        .cancel
                        .extend(row.filter(|row| row.cancel_requested).map(|_| run.clone()));
                }
                (Message::Log(line), Some((_, identity))) => self.take_line(line, identity)?,
                (Message::Manifest(manifest), _) => {
                    self.manifests.insert(manifest.train_name.clone(), manifest.clone());
                }
                _ => {}
            }
        }
        accepted.cursor = self.tx.head();
        Ok(accepted)
    }

    /// Plays the messages on copies of their runs. A run must be the token's both before and
    /// after each, so that it can be neither taken over nor given away.
    fn check(&self, messages: &[Message], grant: &Grant) -> Result<(), String> {
        let mut copies: HashMap<Text, (Text, Course)> = HashMap::default();
        for message in messages {
            let current = |run: &Text| {
                let stored =
                    || self.ledger.runs.get(run).map(|r| (r.train.clone(), r.course.clone()));
                copies.get(run).cloned().or_else(stored)
            };
            let covers = |run: &Text, (train, course): &(Text, Course)| {
                grant.covers_run(run, train, course.tags.as_ref())
            };
            let refused =
                |run: &Text| format!("the token does not allow publishing to the run {run:?}");
            match message {
                Message::Event(event) => {
                    let (before, mut event) = (current(&event.run), Event::clone(event));
                    let was_covered = before.as_ref().is_none_or(|run| covers(&event.run, run));
                    let course = match before {
                        Some((_, mut course)) => (course.place(&mut event), course).1,
                        None => Course::begin(&mut event),
                    };
                    if !was_covered || !grant.covers(&event) {
                        return Err(refused(&event.run));
                    }
                    copies.insert(event.run, (event.train, course));
                }
                Message::Log(line)
                    if !current(&line.run).is_some_and(|run| covers(&line.run, &run)) =>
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
        let now = self.tx.now;
        if self.ledger.seen.is_new(identity, now) {
            self.ledger.seen.insert(identity, now);
            self.tx.log_head += 1;
            let LogLine { timestamp, level, target, message, run, .. } = line.clone();
            let body = serde_json::to_string(&StoredLine { timestamp, level, target, message })?;
            let id = self.tx.log_head;
            self.lines.push([
                id.into(),
                (&run).into(),
                identity.key.into(),
                now.into(),
                body.into(),
            ]);
        }
        Ok(())
    }

    async fn save(&mut self) -> Result<(), StoreError> {
        self.ledger.save(&mut self.tx).await?;
        let manifests = self
            .manifests
            .iter()
            .map(|(train, manifest)| Ok([train.into(), serde_json::to_string(manifest)?.into()]));
        let statements = Sql::for_rows(
            "INSERT INTO manifests (train, body) VALUES",
            manifests.collect::<Result<_, StoreError>>()?,
            "ON CONFLICT (train) DO UPDATE SET body = excluded.body",
        );
        let insert = "INSERT INTO logs (id, external_id, identity_key, recorded_at, body) VALUES";
        let statements =
            statements.chain(Sql::for_rows(insert, std::mem::take(&mut self.lines), ""));
        self.tx.connection.execute_all(statements).await
    }
}
