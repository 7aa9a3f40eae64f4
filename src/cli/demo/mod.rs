//! `trackside demo`: a hub with sample trains, and a second site that their files cross to.

mod trains;

use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

use super::flags::HubFlags;
use super::serve;
use super::terminal::print;
use crate::config::Settings;
use crate::federation::Federation;
use crate::federation::membership::{Edit, MemberEdit};
use crate::repository::Fault;
use crate::setting::Secret;
use crate::{Worker, WorkerBuilder};

const REPOSITORY: &str = "demo-reports";

#[derive(clap::Args)]
pub(super) struct Flags {
    /// The folder whose files the sample trains read. They change none
    #[arg(long, value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    #[command(flatten)]
    hub: HubFlags,
}

pub(super) async fn demo(flags: Flags) -> anyhow::Result<()> {
    let mut settings = flags.hub.settings()?;
    let stop = serve::prepare_process(&settings)?;
    let secret = settings
        .federation
        .secret
        .get_or_insert_with(|| Secret(uuid::Uuid::new_v4().to_string()))
        .clone();
    let second_data = tempfile::TempDir::with_prefix("trackside-demo-")?;
    let mut second = Settings::default();
    (second.listen, second.data_dir) = ("127.0.0.1:0".into(), second_data.path().into());
    (second.federation.secret, second.shutdown, second.auth) =
        (Some(secret), settings.shutdown.clone(), settings.auth.clone());

    let (hub, listener, url) = serve::start(settings).await?;
    let (second, second_listener, second_url) = serve::start(second).await?;
    share_repository(hub.federation(), &second_url).await?;
    print(format_args!("Trackside is listening on {url}"))?;
    print(format_args!(
        "Open that in a browser. The files that runs attach cross to a second site, {second_url}"
    ))?;

    let worker =
        trains::manifests().into_iter().fold(Worker::builder().hub(&hub), WorkerBuilder::manifest);
    let worker = worker.executor("demo").build()?;
    let samples = trains::Samples {
        worker,
        folder: flags.folder,
        repositories: hub.federation().repositories.clone(),
    };
    let stopped = CancellationToken::new();
    let until_stopped = async {
        tokio::select! { () = stop => {}, () = samples.run_for_ever() => {} }
        stopped.cancel();
    };
    tokio::try_join!(
        hub.serve(listener, until_stopped),
        second.serve(second_listener, stopped.cancelled())
    )?;
    Ok(())
}

/// The second site is a new one each time, so the one of an earlier demo is taken out.
async fn share_repository(federation: &Federation, second_site: &str) -> Result<(), Fault> {
    let edit = |members| Edit {
        is_federated: Some(true),
        description: Some("What the sample trains attach.".into()),
        members: Some(members),
        ..Edit::default()
    };
    let member = MemberEdit {
        url: format!("{second_site}/artifactory/{REPOSITORY}").into(),
        mode: None,
        enabled: None,
    };
    match federation.repositories.find(REPOSITORY).await {
        Err(Fault::NotFound(_)) => {
            federation.create_repository(REPOSITORY, edit(vec![member])).await.map(drop)
        }
        _ => federation.update_repository(REPOSITORY, edit(vec![member])).await.map(drop),
    }
}
