//! Shows the log and the trains' declarations to the rules, and records what they decide. Alerts,
//! memories and the cursor commit together, so a takeover neither repeats an alert nor loses one.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use super::reader::{Interruption, Reader};
use super::rules::{Rules, Watcher};
use super::{Attention, Clock};
use crate::event::cursor::{Content, Page, Position};
use crate::event::{Event, Phase, TrainState};
use crate::record::StoreError;
use crate::record::trains::StoredWatch;

const ROUND: Duration = Duration::from_millis(250);

pub(super) struct Watching {
    reader: Reader,
    watcher: Watcher,
    clock: Clock,
    /// Of the last declaration that was read.
    revision: i64,
    lacks_open_runs: bool,
}

impl Watching {
    pub(super) async fn run(
        reader: Reader,
        rules: Rules,
        clock: Clock,
    ) -> Result<Infallible, Interruption> {
        let stored = reader.log.store.watches(false).await?.into_iter();
        let memories =
            stored.filter_map(|it| Some((it.train, serde_json::from_str(&it.body).ok()?)));
        let watcher = Watcher::new(rules, memories.collect());
        let mut watching = Self { reader, watcher, clock, revision: -1, lacks_open_runs: false };
        loop {
            watching.round().await?;
        }
    }

    async fn round(&mut self) -> Result<(), Interruption> {
        // Taken first, so that all which is read below is at least as late.
        let (began, (_, attention)) = (Instant::now(), (self.clock)());
        let head = self.reader.log.head.borrow().position;
        self.read_declarations().await?;
        while self.reader.hold.cursor.position < head && began.elapsed() < ROUND * 4 {
            self.read_log(Duration::ZERO).await?;
        }
        if std::mem::take(&mut self.lacks_open_runs) {
            self.read_open_runs().await?;
        }
        let is_behind = self.reader.hold.cursor.position < head;
        let attention = if is_behind { Attention::default() } else { attention };
        let alerts = self.watcher.look((self.clock)().0, attention);
        self.save(alerts).await?;
        while let Some(left) = ROUND.checked_sub(began.elapsed()) {
            self.read_log(left).await?;
        }
        Ok(())
    }

    async fn read_declarations(&mut self) -> Result<(), StoreError> {
        loop {
            let declarations = self.reader.log.store.declarations_since(self.revision).await?;
            let Some((revision, _)) = declarations.last() else { return Ok(()) };
            self.revision = *revision;
            let (now, _) = (self.clock)();
            for (_, declaration) in declarations {
                self.lacks_open_runs |= self.watcher.declare(&declaration, now);
                tokio::task::consume_budget().await;
            }
        }
    }

    async fn read_log(&mut self, patience: Duration) -> Result<(), StoreError> {
        let Some(page) = self.reader.next(patience).await? else { return Ok(()) };
        let Page { entries, end, .. } = &*page;
        let (now, _) = (self.clock)();
        for entry in entries {
            match &entry.content {
                Content::Event(it) if it.is_news => self.watcher.note(&it.event, now),
                Content::Erasure => self.forget_erased().await?,
                _ => {}
            }
        }
        self.reader.hold.cursor = *end;
        Ok(())
    }

    async fn forget_erased(&mut self) -> Result<(), StoreError> {
        let rows = self.reader.log.store.rows(&self.watcher.named_runs()).await?;
        let kept = rows.into_iter().map(|row| (row.external_id, row.body.course.tags));
        self.watcher.forget_all_but(&kept.collect());
        self.lacks_open_runs = true;
        Ok(())
    }

    async fn read_open_runs(&mut self) -> Result<(), StoreError> {
        let mut after = Some(Position::default());
        while let Some(key) = after {
            let rows = self.reader.log.store.open_runs(TrainState::InProgress, key).await?;
            after = rows.last().map(|row| row.id);
            for row in rows.iter().filter(|row| row.course().standing().phase != Phase::Retrying) {
                let (course, current) = (row.course(), &row.body.current);
                let queued = current.started_us.zip(current.queued_us);
                let queued_ms = queued.map_or(0, |(start, queue)| (start - queue).max(0) / 1000);
                let run = (&course.train, &row.external_id, course.attempt.0);
                self.watcher.add_running(run, course.tags.clone(), course.opened_at + queued_ms);
            }
        }
        Ok(())
    }

    async fn save(&mut self, alerts: Vec<Event>) -> Result<(), Interruption> {
        let has_changes = self.watcher.has_changes();
        if alerts.is_empty() && !self.reader.time_to_save(has_changes).is_zero() {
            return Ok(());
        }
        if !has_changes {
            return self.reader.save("").await;
        }
        let watches = self.watcher.take_changes().map(|(train, memory)| {
            let has_alerts = memory.open_alerts().next().is_some();
            Ok(StoredWatch { train, has_alerts, body: serde_json::to_string(memory)? })
        });
        let (watches, began) = (watches.collect::<Result<_, Interruption>>()?, Instant::now());
        let is_held =
            self.reader.log.store.save_watches(&self.reader.hold, watches, alerts).await?;
        self.reader.note_saved(is_held, began)
    }
}
