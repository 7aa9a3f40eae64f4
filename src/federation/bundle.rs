//! Many small files in one request, since a request for each would cost more than its bytes.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::{StreamExt, stream};
use reqwest::Method;

use super::protocol::{self, Call};
use super::{Fault, Federation};
use crate::record::repositories::binaries::{Claim, digest_in};

pub(super) const MOST_FILES: usize = 128;
pub(super) const MOST_FILE_BYTES: u64 = 16 << 10;

/// Bytes in base64, by their SHA-256.
pub(crate) type Bundle = BTreeMap<String, String>;

impl Federation {
    /// Those of the files that are small, and that the repository holds.
    pub(crate) async fn bundle(&self, repo: i64, digests: &[String]) -> Result<Bundle, Fault> {
        if digests.len() > MOST_FILES || digests.iter().any(|it| hex::decode(it).is_err()) {
            return Err(Fault::Invalid(format!("ask for up to {MOST_FILES} SHA-256s, in hex")));
        }
        let read = |object: String| async move {
            let bytes = self.repositories.blobs.read_whole(&object).await?;
            Some((digest_in(&object).to_owned(), STANDARD.encode(bytes)))
        };
        let objects = self.store.held_objects(repo, digests, MOST_FILE_BYTES).await?;
        Ok(stream::iter(objects)
            .map(read)
            .buffer_unordered(8)
            .filter_map(std::future::ready)
            .collect()
            .await)
    }

    /// Asks one member for these files of one repository, and returns the claims that are now held.
    pub(super) async fn fetch_bundle(self: &Arc<Self>, claims: Vec<Claim>) -> Option<Vec<Claim>> {
        let first = claims.first()?;
        let repository = self.store.repository_by_id(first.repo).await.ok()??;
        let item = self.store.claimant(first).await.ok()??;
        let to = &self.sources(&repository, &item).await.ok()?.first()?.url.clone();
        let call = Call { from: &repository, to, method: Method::POST, route: &["blobs"] };
        let digests: Vec<_> = claims.iter().map(|claim| &claim.sha256).collect();
        let answer = self.call(call, |it| it.json(&digests), &[]).await.ok()?;
        let bundle = &protocol::read::<Bundle>(answer).await.ok()?;
        let admit = |claim: Claim| async move {
            let bytes = STANDARD.decode(bundle.get(&claim.sha256)?).ok()?;
            let size = Some(bytes.len() as u64).filter(|&size| size <= MOST_FILE_BYTES)?;
            let staging = self.repositories.blobs.begin_transfer(&claim.sha256, size).await.ok()?;
            let staged = staging.add(&bytes).await.ok()?.finish().await.ok()?;
            (staged.file.checksums.sha256 == claim.sha256).then_some(())?;
            self.admit_bytes(claim.clone(), staged).await.ok().map(|()| claim)
        };
        Some(
            futures_util::future::join_all(claims.into_iter().map(admit))
                .await
                .into_iter()
                .flatten()
                .collect(),
        )
    }
}
