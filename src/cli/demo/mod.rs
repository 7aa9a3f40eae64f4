//! `trackside demo`.

mod trains;

use std::path::PathBuf;

use super::flags::HubFlags;
use super::serve;
use super::terminal::print;
use crate::Worker;

#[derive(clap::Args)]
pub(super) struct Flags {
    /// The folder whose files the sample trains read. They change none
    #[arg(long, value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    #[command(flatten)]
    hub: HubFlags,
}

pub(super) async fn demo(flags: Flags) -> anyhow::Result<()> {
    let settings = flags.hub.settings()?;
    let stop = serve::prepare_process(&settings)?;
    let (hub, listener, url) = serve::start(settings).await?;
    print(format_args!("Trackside is listening on {url}"))?;
    let worker = trains::manifests()
        .into_iter()
        .fold(Worker::builder().hub(&hub), |it, manifest| it.manifest(manifest));
    let samples =
        trains::Samples { worker: worker.executor("demo").build()?, folder: flags.folder };
    let until_stopped = async {
        tokio::select! { () = stop => {}, () = samples.run_for_ever() => {} }
    };
    Ok(hub.serve(listener, until_stopped).await?)
}
