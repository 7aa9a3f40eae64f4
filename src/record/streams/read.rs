//! Reading streams, and learning which of them other hubs have changed.

use super::rows::read_stream;
use crate::event::Attempt;
use crate::event::grant::{Grant, Scope};
use crate::event::stream::page::Page;
use crate::event::stream::{Stream, StreamId};
use crate::record::connection::Connection;
use crate::record::run_row::RunRow;
use crate::record::sql::{Row, sql};
use crate::record::{Store, StoreError};

/// A page ends with the piece that takes it past this.
const PAGE_BYTES: usize = 1 << 20;

impl RunRow {
    /// The attempt from which the run's streams are for this grant, if it covers the run.
    pub(super) fn streams_from(&self, grant: &Grant) -> Option<Attempt> {
        let course = self.course();
        let covers = grant.covers_run(&self.external_id, &course.train, course.tags.as_ref());
        covers.then(|| self.handover_to(grant).map(|it| it.attempt).unwrap_or_default())
    }

    fn shows(&self, stream: &Stream, grant: &Grant, now: i64) -> bool {
        let is_listed = !self.course().unlisted || grant.has(Scope::Operate);
        is_listed
            && !stream.has_expired(now)
            && self.streams_from(grant).is_some_and(|it| it <= stream.created_in)
    }
}

impl Connection {
    /// The streams that others have changed after a revision, unless that is too long ago, and the
    /// latest revision.
    pub(super) async fn stream_changes(
        &mut self,
        after: i64,
        writer: i64,
    ) -> Result<(Option<Vec<StreamId>>, i64), StoreError> {
        // From the revision itself, which shows that nothing has been dropped or restored since.
        let select = "SELECT revision, CASE WHEN writer <> ? AND revision > ? THEN body END
            FROM stream_changes WHERE revision >= ? ORDER BY revision";
        let read = |row: &Row| {
            let ids = row.get::<Option<&[u8]>>(1)?.map(postcard::from_bytes::<Vec<StreamId>>);
            Ok((row.int(0)?, ids.transpose()?))
        };
        let changes = match after {
            0 => Vec::new(),
            _ => self.all(sql!(select, writer, after, after), read).await?,
        };
        match changes.first().zip(changes.last()) {
            Some(((first, _), &(last, _))) if *first == after => {
                Ok((Some(changes.into_iter().filter_map(|(_, ids)| ids).flatten().collect()), last))
            }
            _ => Ok((None, self.last_stream_revision().await?)),
        }
    }

    /// `None` if the stream has been deleted meanwhile.
    async fn stream_page(
        &mut self,
        stream: &Stream,
        from: u64,
    ) -> Result<Option<Page>, StoreError> {
        let (head, mut bytes) = (stream.head, Vec::new());
        let (from, pieces_end) = (from.min(head.tail), head.tail - stream.recent.len() as u64);
        if from < pieces_end {
            let select = "SELECT ends_at, body FROM stream_pieces
                WHERE stream = ? AND ends_at > ? AND ends_at <= ? ORDER BY ends_at";
            // No piece that begins within the page's bytes ends beyond the first one past them.
            let until = pieces_end.min(from + PAGE_BYTES as u64);
            let past = "SELECT MIN(ends_at) FROM stream_pieces WHERE stream = ? AND ends_at >= ?";
            let past = sql!(past, head.id.0, until.cast_signed());
            let Some(Some(until)) = self.first(past, |row| row.get::<Option<i64>>(0)).await? else {
                return Ok(None);
            };
            let scan = self.scan(sql!(select, head.id.0, from.cast_signed(), until), |row| {
                let (wanted, piece) = (row.int(0)?.unsigned_abs() - from, row.bytes(1)?);
                bytes.extend_from_slice(&piece[piece.len().saturating_sub(wanted as usize)..]);
                Ok(true)
            });
            scan.await?;
            if from + bytes.len() as u64 != until.unsigned_abs() {
                return Ok(None);
            }
        }
        if let Some(skipped) = (from + bytes.len() as u64).checked_sub(pieces_end) {
            bytes.extend_from_slice(&stream.recent[skipped as usize..]);
        }
        Ok(Some(Page { head, from, bytes: bytes.into() }))
    }
}

impl Store {
    /// `None` also for one that has expired, or that the grant may not read.
    pub(crate) async fn stream(
        &self,
        run: &str,
        name: &str,
        grant: &Grant,
    ) -> Result<Option<Stream>, StoreError> {
        let mut connection = self.0.replays.acquire().await?;
        let from = "FROM runs r CROSS JOIN streams s WHERE r.external_id = ? AND s.run_id = r.id AND s.name = ?";
        let select = sql!(RunRow::SELECT).with(", s.body,", []).then(connection.now());
        let found = connection.first(select.with(from, [run.into(), name.into()]), |row| {
            let stream = read_stream(row, 3)?;
            Ok(RunRow::read(row)?.shows(&stream, grant, row.int(4)?).then_some(stream))
        });
        Ok(found.await?.flatten())
    }

    /// By name.
    pub(crate) async fn streams_of(
        &self,
        run: &RunRow,
        grant: &Grant,
    ) -> Result<Vec<(String, Stream)>, StoreError> {
        let mut connection = self.0.queries.acquire().await?;
        let select = sql!("SELECT name, body,").then(connection.now());
        let select = select.with("FROM streams WHERE run_id = ? ORDER BY name", [run.id.into()]);
        let all = connection.all(select, |row| {
            let stream = read_stream(row, 1)?;
            Ok(run.shows(&stream, grant, row.int(2)?).then_some((row.get(0)?, stream)))
        });
        Ok(all.await?.into_iter().flatten().collect())
    }

    /// What follows a place in a stream as it has been read. `None` if it has been deleted since.
    pub(crate) async fn stream_page(
        &self,
        stream: &Stream,
        from: u64,
    ) -> Result<Option<Page>, StoreError> {
        self.0.replays.acquire().await?.stream_page(stream, from).await
    }

    /// What follows each of these places now, in the streams that still exist.
    pub(crate) async fn stream_pages(
        &self,
        places: &foldhash::HashMap<StreamId, u64>,
    ) -> Result<Vec<Page>, StoreError> {
        let (mut connection, mut pages) = (self.0.replays.acquire().await?, Vec::new());
        let (select, ids) =
            (sql!("SELECT body FROM streams WHERE id"), places.keys().map(|id| id.0.into()));
        for stream in
            connection.all_among(select, ids.collect(), sql!(""), |row| read_stream(row, 0)).await?
        {
            let from = places.get(&stream.head.id).copied().unwrap_or_default();
            pages.extend(connection.stream_page(&stream, from).await?);
        }
        Ok(pages)
    }

    pub(crate) async fn stream_changes(
        &self,
        after: i64,
        writer: i64,
    ) -> Result<(Option<Vec<StreamId>>, i64), StoreError> {
        self.read().await?.stream_changes(after, writer).await
    }

    /// It takes no lock unless there are any.
    pub(crate) async fn delete_expired_streams(&self) -> Result<(), StoreError> {
        let mut connection = self.read().await?;
        let any = sql!("SELECT 1 FROM streams WHERE expires_at <=").then(connection.now());
        if connection.first(any.with("LIMIT 1", []), |_| Ok(())).await?.is_none() {
            return Ok(());
        }
        drop(connection);
        let mut tx = self.begin().await?;
        tx.connection.delete_streams_where(sql!("expires_at <= ? LIMIT 1024", tx.now)).await?;
        tx.commit().await
    }
}
