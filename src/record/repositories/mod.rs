//! Repositories, their links to other members, and the site that they belong to.

pub(crate) mod attachments;
pub(crate) mod binaries;
pub(crate) mod browse;
mod collection;
mod conflicts;
mod item_batch;
pub(crate) mod queue;

pub(crate) use item_batch::ItemBatch;

use super::sql::{Row, Sql, sql};
use super::{Store, StoreError, Transaction};
use crate::event::{ArtifactChange, Event, EventType, Text, Timestamp};
use crate::replica::link::Link;
use crate::replica::repository::Repository;

#[derive(Clone, Default)]
pub(crate) struct Site {
    pub(crate) id: String,
    pub(crate) revision: i64,
    pub(crate) leader: String,
    pub(crate) leads_until: i64,
    /// The database's clock.
    pub(crate) now: i64,
}

/// It fits a JSON number in any language.
pub(crate) fn random_id() -> i64 {
    (uuid::Uuid::new_v4().as_u64_pair().1 & ((1 << 53) - 1)) as i64
}

fn body<T: serde::de::DeserializeOwned>(row: &Row) -> Result<T, StoreError> {
    row.json(0)
}

fn by_key(key: &str) -> Sql {
    sql!("SELECT body FROM repositories WHERE name = ? AND stage = 0", key)
}

fn used_bytes(repo: i64) -> Sql {
    sql!("SELECT bytes FROM repositories WHERE id = ?", repo)
}

fn with_repository() -> Sql {
    sql!("SELECT r.body, l.body FROM links l JOIN repositories r ON r.id = l.repo")
}

fn both(row: &Row) -> Result<(Repository, Link), StoreError> {
    Ok((row.json(0)?, row.json(1)?))
}

impl Store {
    pub(crate) async fn site(&self) -> Result<Site, StoreError> {
        let mut connection = self.read().await?;
        let select = sql!("SELECT id, revision, leader, leads_until,")
            .then(connection.now())
            .with("FROM site", []);
        let read = |row: &Row| {
            Ok(Site {
                id: row.get(0)?,
                revision: row.int(1)?,
                leader: row.get(2)?,
                leads_until: row.int(3)?,
                now: row.int(4)?,
            })
        };
        connection
            .first(select, read)
            .await?
            .ok_or_else(|| StoreError::Data("the table `site` is empty".into()))
    }

    /// Takes or renews the lead, unless another hub has it.
    pub(crate) async fn lead(&self, hub: &str, for_ms: i64) -> Result<bool, StoreError> {
        let mut connection = self.aside().await?;
        let now = connection.read_clock().await?;
        // A lease that ends too far ahead was taken under a wrong clock.
        let take = "UPDATE site SET leader = ?, leads_until = ?
            WHERE leader = ? OR leads_until < ? OR leads_until > ? RETURNING 1";
        let take = sql!(take, hub, now + for_ms, hub, now, now + for_ms * 10);
        Ok(connection.first(take, |_| Ok(())).await?.is_some())
    }

    pub(crate) async fn repository(&self, key: &str) -> Result<Option<Repository>, StoreError> {
        self.read().await?.first(by_key(key), body).await
    }

    pub(crate) async fn repository_by_id(&self, id: i64) -> Result<Option<Repository>, StoreError> {
        self.read()
            .await?
            .first(sql!("SELECT body FROM repositories WHERE id = ? AND stage = 0", id), body)
            .await
    }

    pub(crate) async fn repositories(&self) -> Result<Vec<Repository>, StoreError> {
        self.read()
            .await?
            .all(sql!("SELECT body FROM repositories WHERE stage = 0 ORDER BY name"), body)
            .await
    }

    /// The sum of the sizes of a repository's files.
    pub(crate) async fn used_bytes(&self, repo: i64) -> Result<i64, StoreError> {
        Ok(self.read().await?.first(used_bytes(repo), |row| row.int(0)).await?.unwrap_or_default())
    }

    pub(crate) async fn heard_at(&self, link: i64) -> Result<Option<i64>, StoreError> {
        let select = sql!("SELECT heard_at FROM links WHERE id = ? AND heard_at IS NOT NULL", link);
        self.read().await?.first(select, |row| row.int(0)).await
    }

    pub(crate) async fn note_heard(&self, link: i64) -> Result<(), StoreError> {
        let mut connection = self.aside().await?;
        let update = sql!("UPDATE links SET heard_at =").then(connection.now());
        connection.execute(update.with("WHERE id = ?", [link.into()])).await
    }

    pub(crate) async fn link_ids(&self) -> Result<Vec<i64>, StoreError> {
        self.read().await?.all(sql!("SELECT id FROM links"), |row| row.int(0)).await
    }

    pub(crate) async fn links(&self, repo: i64) -> Result<Vec<Link>, StoreError> {
        self.read()
            .await?
            .all(sql!("SELECT body FROM links WHERE repo = ? ORDER BY id", repo), body)
            .await
    }

    pub(crate) async fn link(&self, id: i64) -> Result<Option<(Repository, Link)>, StoreError> {
        self.read().await?.first(with_repository().with("WHERE l.id = ?", [id.into()]), both).await
    }
}

impl Transaction {
    /// Tells the site's leader that there is work, and returns the new revision.
    pub(crate) async fn revise(&mut self) -> Result<i64, StoreError> {
        let update = sql!("UPDATE site SET revision = revision + 1 RETURNING revision");
        Ok(self.connection.first(update, |row| row.int(0)).await?.unwrap_or_default())
    }

    pub(crate) async fn repository(&mut self, key: &str) -> Result<Option<Repository>, StoreError> {
        self.connection.first(by_key(key), body).await
    }

    pub(crate) async fn used_bytes(&mut self, repo: i64) -> Result<i64, StoreError> {
        Ok(self.connection.first(used_bytes(repo), |row| row.int(0)).await?.unwrap_or_default())
    }

    pub(crate) async fn deleted_repositories(
        &mut self,
        key: &str,
    ) -> Result<Vec<Repository>, StoreError> {
        self.connection
            .all(sql!("SELECT body FROM repositories WHERE name = ? AND stage > 0", key), body)
            .await
    }

    pub(crate) async fn save_repository(
        &mut self,
        repository: &Repository,
        kind: EventType,
    ) -> Result<(), StoreError> {
        let upsert = "INSERT INTO repositories (id, name, stage, body) VALUES (?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET stage = excluded.stage, body = excluded.body";
        let (Repository { id, key, left, .. }, json) =
            (repository, serde_json::to_string(repository)?);
        self.connection.execute(sql!(upsert, *id, key, left.is_some(), json)).await?;
        self.announce(kind, ArtifactChange { repo: key.clone(), ..ArtifactChange::default() });
        self.revise().await.map(drop)
    }

    fn announce(&mut self, kind: EventType, change: ArtifactChange) {
        let (id, at) = (crate::event::random_id(), Timestamp::from_millis(self.now));
        let event = Event::new(id, kind, Text::default(), Text::default(), at);
        self.append_own(Event { artifact: Some(Box::new(change)), ..event });
    }

    pub(crate) async fn links(&mut self, repo: i64) -> Result<Vec<Link>, StoreError> {
        self.connection.all(sql!("SELECT body FROM links WHERE repo = ?", repo), body).await
    }

    pub(crate) async fn link(&mut self, id: i64) -> Result<Option<(Repository, Link)>, StoreError> {
        self.connection.first(with_repository().with("WHERE l.id = ?", [id.into()]), both).await
    }

    pub(crate) async fn save_link(&mut self, repo: i64, link: &Link) -> Result<(), StoreError> {
        let upsert = "INSERT INTO links (id, repo, body) VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body";
        self.connection.execute(sql!(upsert, link.id, repo, serde_json::to_string(link)?)).await
    }

    pub(crate) async fn note_heard(&mut self, link: i64) -> Result<(), StoreError> {
        self.connection
            .execute(sql!("UPDATE links SET heard_at = ? WHERE id = ?", self.now, link))
            .await
    }

    pub(crate) async fn delete_link(&mut self, id: i64) -> Result<(), StoreError> {
        self.clear_queue(id).await?;
        self.connection.execute(sql!("DELETE FROM links WHERE id = ?", id)).await?;
        self.revise().await.map(drop)
    }
}
