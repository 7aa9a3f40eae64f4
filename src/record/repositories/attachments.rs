//! Which bytes each run has attached. A row is written at the site where the file was given the
//! run's id, and outlasts an overwrite, so that the run is never shown another's bytes.

use std::collections::{BTreeMap, BTreeSet};

use super::ItemBatch;
use crate::event::{ATTACHED_TO, Properties, Text};
use crate::record::sql::{Param, Row, Sql, sql};
use crate::record::{Store, StoreError, Transaction};
use crate::replica::{Change, Content, File, Item};

const MOST_LISTED: usize = 1000;
/// A longer text is no run's id, and PostgreSQL could not index it.
const MOST_RUN_BYTES: usize = 1024;

/// A file as a run attached it.
pub(crate) struct Attached {
    pub(crate) repo: Text,
    pub(crate) path: Text,
    pub(crate) file: File,
    /// The path has other bytes now.
    pub(crate) is_replaced: bool,
}

const SELECT: &str = "SELECT r.name, a.path, a.file, i.sha256 FROM attachments a CROSS JOIN repositories r CROSS JOIN items i
    WHERE r.id = a.repo AND r.stage = 0 AND i.repo = a.repo AND i.path = a.path AND";

fn read(row: &Row) -> Result<Attached, StoreError> {
    let file: File = row.json(2)?;
    let is_replaced = row.get::<Option<&str>>(3)? != Some(&file.checksums.sha256);
    Ok(Attached { repo: row.text(0)?.into(), path: row.text(1)?.into(), file, is_replaced })
}

fn runs(item: &Item) -> BTreeSet<&str> {
    let named = item.properties.get(ATTACHED_TO).into_iter().flatten();
    named.map(String::as_str).filter(|run| run.len() <= MOST_RUN_BYTES).collect()
}

/// The statements that keep the rows in step with these changes.
pub(super) fn follow(
    repo: i64,
    changes: &[Change],
    foreign: &BTreeSet<Text>,
    now: i64,
) -> Result<Vec<Sql>, StoreError> {
    let (mut statements, mut deleted, mut rows) = (Vec::new(), Vec::new(), BTreeMap::new());
    for Change { before, after, .. } in changes {
        let Some(file) = after.content.file() else {
            deleted.extend(before.content.file().map(|_| Param::from(&after.path)));
            continue;
        };
        let mut added = runs(after);
        if before.version == after.version {
            let detach = sql!(
                "DELETE FROM attachments WHERE repo = ? AND path = ? AND run IN",
                repo,
                &after.path
            );
            let removed = runs(before).into_iter().filter(|run| !added.remove(run));
            statements.extend(Sql::for_lists(detach, removed.map(Into::into).collect(), sql!("")));
        }
        for run in added.into_iter().filter(|_| !foreign.contains(&after.path)) {
            rows.insert((&after.path, run), serde_json::to_string(file)?);
        }
    }
    let delete = sql!("DELETE FROM attachments WHERE repo = ? AND path IN", repo);
    statements.extend(Sql::for_lists(delete, deleted, sql!("")));
    let rows = rows
        .into_iter()
        .map(|((path, run), file)| [repo.into(), path.into(), run.into(), file.into(), now.into()]);
    statements.extend(Sql::for_rows(
        "INSERT INTO attachments (repo, path, run, file, attached_at) VALUES",
        rows.collect(),
        "ON CONFLICT (repo, path, run) DO UPDATE SET file = excluded.file, attached_at = excluded.attached_at",
    ));
    Ok(statements)
}

impl Store {
    /// The first thousand, or those at one path.
    pub(crate) async fn attachments(
        &self,
        run: &str,
        since: i64,
        path: Option<&str>,
    ) -> Result<Vec<Attached>, StoreError> {
        let select = sql!(SELECT)
            .with("a.run = ? AND a.attached_at >= ?", [run.into(), since.into()])
            .then(path.map(|path| sql!("AND a.path = ?", path)).unwrap_or_default())
            .with("ORDER BY r.name, a.path LIMIT ?", [MOST_LISTED.into()]);
        self.read().await?.all(select, read).await
    }
}

impl Transaction {
    /// Deletes the files that are still as one of these runs attached them, in that span of time.
    /// One that another run has attached too is spared. Returns how many there were.
    pub(in crate::record) async fn delete_attached(
        &mut self,
        runs: Vec<Param>,
        times: std::ops::Range<i64>,
    ) -> Result<usize, StoreError> {
        let span = [times.start.into(), times.end.into()];
        let select =
            sql!(SELECT).with("a.attached_at >= ? AND a.attached_at < ? AND a.run", span.clone());
        let mut found = BTreeMap::<_, BTreeSet<_>>::new();
        for attached in self.connection.all_among(select, runs.clone(), sql!(""), read).await? {
            if !attached.is_replaced {
                found.entry(attached.repo).or_default().insert(attached.path);
            }
        }
        let detach = sql!("DELETE FROM attachments")
            .with("WHERE attached_at >= ? AND attached_at < ? AND run", span);
        self.connection.all_among(detach, runs, sql!(""), |_| Ok(())).await?;
        let mut count = 0;
        for (key, mut paths) in found {
            let Some(repository) = self.repository(&key).await? else { continue };
            let select = sql!(SELECT).with("a.repo = ? AND a.path", [repository.id.into()]);
            let others = self.connection.all_among(
                select,
                paths.iter().map(Into::into).collect(),
                sql!(""),
                read,
            );
            for other in others.await?.into_iter().filter(|it| !it.is_replaced) {
                paths.remove(&other.path);
            }
            count += paths.len();
            let author = repository.author(self.now, None);
            let mut item_batch =
                ItemBatch::load(self, repository, paths.iter().cloned().collect()).await?;
            for path in &paths {
                item_batch.replica.write(path, Content::Deleted, Properties::new(), &author);
            }
            item_batch.save(self, false).await?;
        }
        Ok(count)
    }
}
