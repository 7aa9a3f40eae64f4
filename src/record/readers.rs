//! The stored cursors of the hubs' own readers, and which hub holds each.

use std::time::Duration;

use super::connection::Connection;
use super::sql::{Param, sql};
use super::transaction::random_stamp;
use super::{Store, StoreError};
use crate::event::cursor::Cursor;

pub(crate) const LEASE: Duration = Duration::from_secs(5);
const LEASE_MS: i64 = LEASE.as_millis() as i64;

/// One hub's turn with a reader.
pub(crate) struct Hold {
    name: String,
    /// Random. A hub whose turn has been taken can save nothing.
    turn: i64,
    pub(crate) cursor: Cursor,
}

impl Connection {
    /// Returns whether the reader is still this hub's.
    pub(super) async fn save_reader(
        &mut self,
        hold: &Hold,
        state: &str,
    ) -> Result<bool, StoreError> {
        let Cursor { position, stamp } = hold.cursor;
        let update =
            sql!("UPDATE readers SET pos = ?, stamp = ?, body = ?,", position, stamp, state)
                .with("held_until = ? +", [LEASE_MS.into()])
                .then(self.now())
                .with(
                    "WHERE name = ? AND turn = ? RETURNING 1",
                    [hold.name.as_str().into(), hold.turn.into()],
                );
        Ok(self.first(update, |_| Ok(())).await?.is_some())
    }
}

impl Store {
    /// Those that are new begin at the head.
    pub(crate) async fn register_readers(&self, mut names: Vec<String>) -> Result<(), StoreError> {
        let known = self
            .read()
            .await?
            .all(sql!("SELECT name FROM readers"), |row| row.get::<String>(0))
            .await?;
        names.retain(|name| !known.contains(name));
        for name in names {
            let insert = "INSERT INTO readers SELECT ?, '', 0, 0, head, head_stamp, '' FROM meta
                WHERE 1 = 1 ON CONFLICT (name) DO NOTHING";
            self.aside().await?.execute(sql!(insert, name)).await?;
        }
        Ok(())
    }

    /// Takes a reader whose lease has run out, or with `may_resume` one that is held in this hub's
    /// name. Returns also what was saved with it.
    pub(crate) async fn claim_reader(
        &self,
        name: &str,
        hub: &str,
        may_resume: bool,
    ) -> Result<Option<(Hold, String)>, StoreError> {
        let mut connection = self.read().await?;
        let select = sql!("SELECT holder, turn, held_until -").then(connection.now());
        let select = select.with("FROM readers WHERE name = ?", [name.into()]);
        let found = connection.first(select, |row| {
            // A lease that ends too far ahead was taken under a wrong clock.
            let is_free = !(0..=LEASE_MS * 2).contains(&row.int(2)?);
            Ok((is_free || may_resume && row.text(0)? == hub, row.int(1)?))
        });
        let found = found.await?;
        drop(connection);
        let before = match found {
            Some((true, before)) => before,
            Some((false, _)) => return Ok(None),
            None => return self.register_readers(vec![name.into()]).await.map(|()| None),
        };
        let (mut connection, turn) = (self.aside().await?, random_stamp());
        let update =
            sql!("UPDATE readers SET holder = ?, turn = ?, held_until = ? +", hub, turn, LEASE_MS)
                .then(connection.now())
                .with(
                    "WHERE name = ? AND turn = ? RETURNING pos, stamp, body",
                    [Param::from(name), before.into()],
                );
        let claimed = connection.first(update, |row| {
            let cursor = Cursor { position: row.position(0)?, stamp: row.int(1)? };
            Ok((Hold { name: name.into(), turn, cursor }, row.get(2)?))
        });
        claimed.await
    }

    pub(crate) async fn save_reader(&self, hold: &Hold, state: &str) -> Result<bool, StoreError> {
        self.aside().await?.save_reader(hold, state).await
    }

    /// A reader's cursor, how far that is from the head, and what was saved with it.
    pub(crate) async fn reader(
        &self,
        name: &str,
    ) -> Result<Option<(Cursor, i64, String)>, StoreError> {
        let select =
            sql!("SELECT pos, stamp, head - pos, body FROM readers, meta WHERE name = ?", name);
        let mut connection = self.0.queries.acquire().await?;
        let found = connection.first(select, |row| {
            Ok((
                Cursor { position: row.position(0)?, stamp: row.int(1)? },
                row.int(2)?,
                row.get(3)?,
            ))
        });
        found.await
    }
}
