//! `--attach FILE=REPO/PATH`.

use std::path::Path;

use super::warn_once;
use crate::cli::terminal::remark;
use crate::replica::path::check_key;
use crate::{Client, ClientError, Failure, Run};

/// Either side may hold `=`, so it is split only once the command has made the file.
#[derive(Clone)]
pub(super) struct Attachment(String);

impl std::str::FromStr for Attachment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let attachment = Self(text.into());
        attachment.split().ok_or("write FILE=REPO/PATH")?;
        Ok(attachment)
    }
}

impl Attachment {
    /// The file, the repository and the path. A reading whose file exists beats any other.
    fn split(&self) -> Option<(&Path, &str, &str)> {
        let readings = self.0.match_indices('=').filter_map(|(at, _)| {
            let (repo, path) = self.0[at + 1..].split_once('/')?;
            Some((Path::new(&self.0[..at]), repo, path))
        });
        readings.min_by_key(|(file, repo, _)| (check_key(repo).is_err(), !file.exists()))
    }
}

pub(super) async fn attach(run: &Run, client: &Client, all: &[Attachment]) -> Result<(), Failure> {
    let mut result = Ok(());
    let all: Vec<_> =
        tokio::task::block_in_place(|| all.iter().filter_map(Attachment::split).collect());
    for (file, repo, path) in all {
        if let Err(error) = run.attach(client, file, repo, path).await {
            let warning = format!("cannot attach {}: {error}", file.display());
            if matches!(error, ClientError::Unreachable { .. }) {
                warn_once(warning)
            } else {
                remark(warning)
            }
            result = Err(Failure::named("NotAttached", error));
        }
    }
    result
}
