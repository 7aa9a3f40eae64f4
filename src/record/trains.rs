//! What is kept of a train: what workers and operators have declared, and the state of its alerts.

use std::collections::BTreeSet;

use super::readers::Hold;
use super::runs::PAGE_BYTES;
use super::sql::{Param, Row, Sql, sql};
use super::{Listing, Store, StoreError};
use crate::event::{Declaration, Event, Text};

const DECLARATIONS: &str = "SELECT t.train, m.body, t.muted_until, t.retired, t.revision, w.body
    FROM trains t LEFT JOIN manifests m ON m.train = t.train LEFT JOIN watches w ON w.train = t.train";

/// The alert rules' memory of a train, which only they can read.
pub(crate) struct StoredWatch {
    pub(crate) train: Text,
    pub(crate) has_alerts: bool,
    pub(crate) body: String,
}

/// What an operator does to a train's alerts.
pub(crate) enum Order {
    Mute(Option<i64>),
    Retire(bool),
}

fn declaration(row: &Row) -> Result<Declaration, StoreError> {
    Ok(Declaration {
        train: row.text(0)?.into(),
        manifest: row.get::<Option<&str>>(1)?.and_then(|body| serde_json::from_str(body).ok()),
        muted_until: row.get(2)?,
        retired: row.get::<Option<&str>>(3)?.map(Into::into),
    })
}

impl Store {
    /// The next that have changed after a revision, each with its own.
    pub(crate) async fn declarations_since(
        &self,
        revision: i64,
    ) -> Result<Vec<(i64, Declaration)>, StoreError> {
        let rest = "WHERE t.revision > ? ORDER BY t.revision LIMIT 256";
        let select = sql!(DECLARATIONS).with(rest, [revision.into()]);
        self.read().await?.all(select, |row| Ok((row.int(4)?, declaration(row)?))).await
    }

    /// By name, each with the body of its watch. `trains` of `None` means all.
    pub(crate) async fn declarations(
        &self,
        trains: Option<&BTreeSet<Text>>,
        after: &str,
        limit: usize,
    ) -> Result<Listing<(Declaration, Option<String>), Text>, StoreError> {
        let among = trains.map(|trains| sql!("AND t.train IN").list(trains)).unwrap_or_default();
        let select = sql!(DECLARATIONS).with("WHERE t.train > ?", [after.into()]).then(among);
        let select = select.with("ORDER BY t.train LIMIT ?", [(limit + 1).into()]);
        let (mut page, mut bytes) =
            (Listing { items: Vec::<(Declaration, _)>::new(), next: None }, 0);
        let mut connection = self.0.queries.acquire().await?;
        let scan = connection.scan(select, |row| {
            if page.items.len() == limit || bytes > PAGE_BYTES {
                page.next = page.items.last().map(|(last, _)| last.train.clone());
                return Ok(false);
            }
            bytes += row.get::<Option<&str>>(1)?.map_or(0, str::len);
            page.items.push((declaration(&row)?, row.get(5)?));
            Ok(true)
        });
        scan.await.map(|()| page)
    }

    /// Returns false if there is no schedule to retire or to bring back.
    pub(crate) async fn give_order(&self, train: &Text, order: Order) -> Result<bool, StoreError> {
        let mut tx = self.begin().await?;
        let change: Sql = match order {
            Order::Mute(until) => sql!("muted_until = ?", until),
            Order::Retire(retires) => {
                let select = sql!(DECLARATIONS).with("WHERE t.train = ?", [train.into()]);
                let found = tx.connection.first(select, declaration).await?;
                let Some(schedule) = found.and_then(|it| it.manifest?.schedule) else {
                    return tx.roll_back().await.map(|()| false);
                };
                sql!("retired = ?", retires.then(|| Declaration::retirement(&schedule)).as_deref())
            }
        };
        tx.connection.revise_trains(vec![train.clone()]).await?;
        let update = sql!("UPDATE trains SET").then(change).with("WHERE train = ?", [train.into()]);
        tx.connection.execute(update).await?;
        tx.commit().await.map(|()| true)
    }

    pub(crate) async fn watches(
        &self,
        with_alerts_only: bool,
    ) -> Result<Vec<StoredWatch>, StoreError> {
        let select = sql!("SELECT train, has_alerts, body FROM watches")
            .with(if with_alerts_only { "WHERE has_alerts = 1" } else { "" }, []);
        let read = |row: &Row| {
            Ok(StoredWatch {
                train: row.text(0)?.into(),
                has_alerts: row.flag(1)?,
                body: row.get(2)?,
            })
        };
        self.0.queries.acquire().await?.all(select, read).await
    }

    /// Saves the reader, the watches and the alerts, or none if the reader is another hub's by now.
    pub(crate) async fn save_watches(
        &self,
        hold: &Hold,
        watches: Vec<StoredWatch>,
        alerts: Vec<Event>,
    ) -> Result<bool, StoreError> {
        let mut tx = self.begin().await?;
        if !tx.connection.save_reader(hold, "").await? {
            return tx.roll_back().await.map(|()| false);
        }
        let row = |it: StoredWatch| [Param::from(&it.train), it.has_alerts.into(), it.body.into()];
        let or_update = "ON CONFLICT (train) DO UPDATE SET has_alerts = excluded.has_alerts, body = excluded.body";
        let rows = watches.into_iter().map(row).collect();
        tx.connection.execute_with_rows("INSERT INTO watches", rows, or_update).await?;
        let file = |alert: Event| {
            let (train, place) = (Param::from(&alert.train), tx.append_own(alert));
            [place.position.into(), place.block().into(), train]
        };
        let places = alerts.into_iter().map(file).collect();
        tx.connection.insert("alert_events", places).await?;
        tx.commit().await.map(|()| true)
    }
}
