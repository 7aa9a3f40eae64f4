//! `trackside backup` and `trackside copy-record`.

use std::path::PathBuf;

use anyhow::Context;

use super::terminal::print;
use crate::config::{Settings, Sources};
use crate::record::Store;

#[derive(clap::Args)]
struct Source {
    /// Where the hub keeps its files [default: ./trackside-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<String>,
    /// The record, as sqlite://PATH, if it is not in the data directory
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// The hub's TOML file of settings
    #[arg(long, value_name = "FILE", env = "TRACKSIDE_CONFIG")]
    config: Option<PathBuf>,
}

impl Source {
    fn settings(self) -> anyhow::Result<Settings> {
        let given = [("data_dir", self.data_dir), ("record.database", self.database)];
        let overrides =
            given.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
        Ok(Sources { file: self.config, reads_environment: true, overrides }.load()?)
    }
}

fn database(settings: &Settings) -> Option<&str> {
    settings.record.database.as_ref().map(|url| &*url.0)
}

#[derive(clap::Args)]
pub(super) struct BackupFlags {
    /// The file to write. It must not exist
    file: String,
    #[command(flatten)]
    source: Source,
}

pub(super) async fn backup(flags: BackupFlags) -> anyhow::Result<()> {
    let (settings, file) = (flags.source.settings()?, std::path::absolute(&flags.file)?);
    anyhow::ensure!(!file.exists(), "{} exists already; name a new file", flags.file);
    // Under another name until it is whole, so that a backup which was cut short is not taken for one.
    let partial = format!("{}.{}.partial", file.display(), std::process::id());
    let written = async {
        tokio::fs::File::create(&partial)
            .await
            .with_context(|| format!("cannot write {}", flags.file))?;
        Store::back_up(database(&settings), &settings.data_dir, &partial).await?;
        tokio::fs::File::open(&partial).await?.sync_all().await?;
        anyhow::Ok(tokio::fs::rename(&partial, &file).await?)
    };
    if let Err(error) = written.await {
        let _ = tokio::fs::remove_file(&partial).await;
        return Err(error);
    }
    Ok(print(format_args!("Wrote the record to {}.", flags.file))?)
}

#[derive(clap::Args)]
pub(super) struct CopyFlags {
    /// An empty PostgreSQL database
    #[arg(long, value_name = "URL")]
    to: String,
    #[command(flatten)]
    source: Source,
}

pub(super) async fn copy(flags: CopyFlags) -> anyhow::Result<()> {
    let settings = flags.source.settings()?;
    super::serve::start_logging(&settings)?;
    let runs = Store::copy_to(database(&settings), &settings.data_dir, &flags.to).await?;
    Ok(print(format_args!(
        "Copied the record, with {runs} runs. Start the hub with --database and the same data directory."
    ))?)
}
