//! One module for each thing that is measured.

mod broadcast;
mod connect;
mod history;
mod large;
mod own_run;
mod publish;
mod record;
mod stalled;
mod worker;

use crate::load::awake;
use crate::rig::Rig;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Scenario {
    /// what reporting costs a run
    Publish,
    /// one worker's events through Redis
    Worker,
    /// 1,000 subscribers get every event, in each protocol
    Broadcast,
    /// 1,000 subscribers get outputs of 1 MB, plain and compressed
    Large,
    /// each subscriber watches its own run, by token
    OwnRun,
    /// 100 of 1,000 subscribers stop reading
    Stalled,
    /// 10,000 clients connect at once
    Connect,
    /// the same broadcast from one core and from two
    Cores,
    /// acknowledged writes to SQLite, and their way to a subscriber
    Record,
    /// reading a record that has grown tenfold
    History,
}

impl Scenario {
    pub async fn run(self, rig: &Rig) -> anyhow::Result<()> {
        match self {
            Self::Publish => publish::run(rig).await,
            Self::Worker => worker::run(rig).await,
            Self::Broadcast => awake(broadcast::protocols(rig)).await,
            Self::Large => large::run(rig).await,
            Self::OwnRun => awake(own_run::run(rig)).await,
            Self::Stalled => awake(stalled::run(rig)).await,
            Self::Connect => connect::run(rig).await,
            Self::Cores => broadcast::cores(rig).await,
            Self::Record => record::run(rig).await,
            Self::History => history::run(rig).await,
        }
    }
}
