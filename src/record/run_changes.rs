//! The runs that one transaction saves, sorted by how little of each row must be written.

use super::StoreError;
use super::connection::Connection;
use super::run_row::{Indexed, RunRow};
use super::sql::{Param, sql};

/// Roughly what a run's row takes with its index entries. PostgreSQL keeps room beside it for updates.
pub(super) fn run_bytes(connection: &Connection) -> usize {
    if connection.is_postgres() { 1280 } else { 480 }
}

/// SQLite rewrites every index whose column an update names, and PostgreSQL takes an upsert for a
/// search, a lock and an update. So each kind of change has its own statement.
#[derive(Default)]
pub(super) struct RunChanges {
    new: Vec<[Param; 12]>,
    renamed: Vec<[Param; 12]>,
    states: Vec<[Param; 7]>,
    bodies: Vec<[Param; 2]>,
}

impl RunChanges {
    /// `before` is `None` for a run that the database does not have.
    pub(super) fn add(&mut self, row: &RunRow, before: Option<&Indexed>) -> Result<(), StoreError> {
        let after = row.indexed();
        match before {
            None => self.new.push(row.values(after)?),
            Some(before) if *before == after => self.bodies.push([row.id.into(), row.packed()?]),
            Some(before) if before.names == after.names => {
                let [id, .., state, at, duration, bin, opened_at, body] = row.values(after)?;
                self.states.push([id, state, at, duration, bin, opened_at, body]);
            }
            Some(_) => self.renamed.push(row.values(after)?),
        }
        Ok(())
    }

    pub(super) fn new_runs(&self) -> usize {
        self.new.len()
    }

    pub(super) async fn save(self, to: &mut Connection) -> Result<(), StoreError> {
        // The plus sign keeps SQLite from indexing the changes and scanning the runs.
        let update = "runs SET body = c.body FROM changed c WHERE runs.id = +c.id";
        to.update_from("changed (id, body)", self.bodies, update).await?;
        let columns = "changed (id, state, at, duration_us, duration_bin, opened_at, body)";
        let update = "runs SET body = c.body, state = c.state, at = c.at,
            duration_us = c.duration_us, duration_bin = c.duration_bin,
            opened_at = c.opened_at FROM changed c WHERE runs.id = +c.id";
        to.update_from(columns, self.states, update).await?;
        let update = "ON CONFLICT (id) DO UPDATE SET body = excluded.body, state = excluded.state,
            at = excluded.at, duration_us = excluded.duration_us,
            duration_bin = excluded.duration_bin, opened_at = excluded.opened_at,
            train = excluded.train, parent = excluded.parent, unlisted = excluded.unlisted,
            heeding_id = excluded.heeding_id";
        let insert = sql!("INSERT INTO").with(RunRow::TABLE, []);
        to.execute_with_rows(insert, self.renamed, update).await?;
        to.insert(RunRow::TABLE, self.new).await
    }
}
