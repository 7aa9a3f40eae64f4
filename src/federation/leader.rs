//! Of the hubs that share a record, one sends and fetches, under a lease. Should two ever do so at
//! once, a member only gets a change twice.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;

use super::sender::Sender;
use super::{Fault, Federation, millis};

/// How soon work that another hub has committed is noticed.
const POLL: Duration = Duration::from_millis(150);

#[derive(Default)]
struct Duties {
    revision: Option<i64>,
    links: Vec<i64>,
    senders: HashMap<i64, AbortOnDropHandle<()>>,
    fetcher: Option<AbortOnDropHandle<()>>,
}

impl Federation {
    pub(super) async fn lead_when_due(self: &Arc<Self>) {
        let mut duties = Duties::default();
        while self.is_on() {
            if let Err(fault) = self.attend(&mut duties).await {
                tracing::debug!(%fault, "federation waits for the record");
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn attend(self: &Arc<Self>, duties: &mut Duties) -> Result<(), Fault> {
        let site = self.store.site().await?;
        if duties.revision != Some(site.revision) {
            (duties.links, duties.revision) = (self.store.link_ids().await?, Some(site.revision));
            self.repositories.changed.send_replace(());
        }
        let (name, lease, left) =
            (&self.setup.hub_name, millis(self.setup.lease), site.leads_until - site.now);
        let leads = match site.leader == *name {
            _ if duties.links.is_empty() => false,
            true if left > lease * 2 / 3 => true,
            false if (0..=lease * 10).contains(&left) => false,
            _ => self.store.lead(name, lease).await?,
        };
        duties.senders.retain(|id, _| leads && duties.links.contains(id));
        duties.fetcher.take_if(|_| !leads);
        if leads {
            for &id in &duties.links {
                duties.senders.entry(id).or_insert_with(|| {
                    AbortOnDropHandle::new(tokio::spawn(Sender::run(self.clone(), id)))
                });
            }
            duties.fetcher.get_or_insert_with(|| {
                AbortOnDropHandle::new(tokio::spawn(self.clone().work_off_tasks()))
            });
        }
        Ok(())
    }
}
