//! Streams' rows, the list of their changes, and what a run's end or removal does to them.

use crate::event::Attempt;
use crate::event::cursor::Position;
use crate::event::stream::{Ending, Stream, StreamId};
use crate::record::StoreError;
use crate::record::connection::Connection;
use crate::record::sql::{Param, Row, Sql, sql};

/// A hub that is further behind than this reads all of its streams afresh.
const KEPT_CHANGES: i64 = 1024;

/// A run whose streams are to be closed, with its attempt at the time.
pub(in crate::record) type Closing = (Position, Attempt, Ending);

pub(in crate::record) fn read_stream(row: &Row, column: usize) -> Result<Stream, StoreError> {
    Ok(postcard::from_bytes(row.bytes(column)?)?)
}

pub(in crate::record) fn stream_values(
    run: Position,
    name: &str,
    stream: &Stream,
) -> Result<[Param; 6], StoreError> {
    let body = postcard::to_extend(stream, Vec::with_capacity(stream.recent.len() + 128))?;
    let (id, attempt) = (stream.head.id.0, i64::from(stream.created_in.0));
    Ok([
        id.into(),
        run.into(),
        name.into(),
        attempt.into(),
        stream.expires_at().into(),
        body.into(),
    ])
}

impl Connection {
    pub(in crate::record) async fn save_streams(
        &mut self,
        rows: Vec<[Param; 6]>,
        may_expire: bool,
    ) -> Result<(), StoreError> {
        // SQLite rewrites every index whose column is named.
        let or_update = match may_expire {
            true => {
                "ON CONFLICT (id) DO UPDATE SET body = excluded.body, expires_at = excluded.expires_at"
            }
            false => "ON CONFLICT (id) DO UPDATE SET body = excluded.body",
        };
        self.execute_with_rows("INSERT INTO streams", rows, or_update).await
    }

    pub(in crate::record) async fn last_stream_revision(&mut self) -> Result<i64, StoreError> {
        let select = sql!("SELECT revision FROM stream_changes ORDER BY revision DESC LIMIT 1");
        Ok(self.first(select, |row| row.int(0)).await?.unwrap_or(0))
    }

    /// Tells every hub but `writer` of these streams. It needs the lock.
    pub(in crate::record) async fn list_stream_changes(
        &mut self,
        revision: i64,
        writer: i64,
        ids: &[StreamId],
    ) -> Result<(), StoreError> {
        let insert = "INSERT INTO stream_changes VALUES (?, ?, ?)";
        self.execute(sql!(insert, revision, writer, postcard::to_stdvec(ids)?)).await?;
        if revision % 64 == 0 {
            self.execute(sql!(
                "DELETE FROM stream_changes WHERE revision < ?",
                revision - KEPT_CHANGES
            ))
            .await?;
        }
        Ok(())
    }

    async fn tell_all_hubs(&mut self, ids: &[StreamId]) -> Result<(), StoreError> {
        if ids.is_empty() {
            return Ok(());
        }
        let revision = self.last_stream_revision().await? + 1;
        self.list_stream_changes(revision, 0, ids).await
    }

    pub(in crate::record) async fn close_streams(
        &mut self,
        closings: &[Closing],
    ) -> Result<(), StoreError> {
        let select = sql!("SELECT run_id, name, body FROM streams WHERE run_id");
        let runs = closings.iter().map(|(run, ..)| Param::from(*run)).collect();
        let read = |row: &Row| Ok((row.position(0)?, row.get::<String>(1)?, read_stream(row, 2)?));
        let (mut rows, mut ids) = (Vec::new(), Vec::new());
        let first_closings: foldhash::HashMap<_, _> =
            closings.iter().rev().map(|it| (it.0, it)).collect();
        for (run, name, mut stream) in self.all_among(select, runs, sql!(""), read).await? {
            if let Some((_, attempt, ending)) =
                first_closings.get(&run).filter(|_| stream.head.ending.is_none())
            {
                stream.end_with_run(*ending, *attempt);
                rows.push(stream_values(run, &name, &stream)?);
                ids.push(stream.head.id);
            }
        }
        self.save_streams(rows, false).await?;
        self.tell_all_hubs(&ids).await
    }

    /// Deletes the streams that the condition on their table finds.
    pub(in crate::record) async fn delete_streams_where(
        &mut self,
        condition: Sql,
    ) -> Result<(), StoreError> {
        let select = sql!("SELECT id FROM streams WHERE").then(condition);
        let ids = self.all(select, |row| row.int(0).map(StreamId)).await?;
        self.delete_streams(&ids).await?;
        self.tell_all_hubs(&ids).await
    }

    pub(in crate::record) async fn delete_streams(
        &mut self,
        ids: &[StreamId],
    ) -> Result<(), StoreError> {
        let ids: Vec<Param> = ids.iter().map(|id| id.0.into()).collect();
        self.execute_among("DELETE FROM stream_pieces WHERE stream", ids.clone()).await?;
        self.execute_among("DELETE FROM streams WHERE id", ids).await
    }
}
