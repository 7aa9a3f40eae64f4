//! The bytes of files: in the data directory, or in S3. An object is durable before it is named to
//! anyone, and is never written twice.

mod small;
mod staging;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path as ObjectPath;
use object_store::prefix::PrefixStore;
use object_store::{
    GetOptions, GetResultPayload, ObjectStore, ObjectStoreExt, RetryConfig, WriteMultipart,
};
use tokio::io::{AsyncReadExt, AsyncSeekExt};
use tokio_util::io::ReaderStream;

pub(crate) use staging::Staged;

use self::staging::Whole;
use crate::SetupError;
use crate::setting::{self, Secret};

const READ_BYTES: usize = 512 << 10;
/// S3 takes 10,000 parts at most, and none but the last under 5 MiB.
const LEAST_PART_BYTES: u64 = 8 << 20;
const MOST_PARTS: u64 = 9000;

/// The settings under `artifacts`.
#[derive(Clone, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Options {
    store: Option<String>,
    s3_endpoint: Option<String>,
    s3_region: Option<String>,
    s3_access_key_id: Option<Secret>,
    s3_secret_access_key: Option<Secret>,
    #[serde(deserialize_with = "setting::duration")]
    pub(crate) collect_after: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            store: None,
            s3_endpoint: None,
            s3_region: None,
            s3_access_key_id: None,
            s3_secret_access_key: None,
            collect_after: Duration::from_secs(3600),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum BlobError {
    #[error("there is no space left for the file")]
    Full,
    #[error("the file's bytes have gone from the store; deploy it again")]
    Missing,
    #[error("the store of artifacts cannot be used: {0}")]
    Unavailable(String),
}

impl BlobError {
    fn of(error: impl std::error::Error + 'static) -> Self {
        use std::io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let causes =
            std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        match causes
            .filter_map(|cause| cause.downcast_ref::<std::io::Error>())
            .last()
            .map(std::io::Error::kind)
        {
            Some(StorageFull | QuotaExceeded | FileTooLarge) => Self::Full,
            _ => {
                // The cause names paths and key ids, which are not for every caller.
                tracing::warn!(
                    error = crate::error::with_causes(&error),
                    "the store of artifacts failed"
                );
                Self::Unavailable("the hub's log has the cause".into())
            }
        }
    }
}

impl Options {
    fn bucket(&self) -> Result<Option<Arc<dyn ObjectStore>>, SetupError> {
        let Some(url) = &self.store else { return Ok(None) };
        let wrong =
            |problem: &dyn std::fmt::Display| SetupError::setting("artifacts.store", problem);
        let place = url.strip_prefix("s3://").ok_or_else(|| wrong(&"write s3://BUCKET/PREFIX"))?;
        let (bucket, prefix) = place.split_once('/').unwrap_or((place, ""));
        let retry = RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(20),
            ..RetryConfig::default()
        };
        // The default limit is on a whole request, which would cut off a large download.
        let client = object_store::ClientOptions::new()
            .with_timeout_disabled()
            .with_read_timeout(Duration::from_secs(120));
        // The builder would drop what `AWS_ALLOW_HTTP` and its like say when it is given ours.
        let client = std::env::vars_os().fold(client, |client, (name, value)| {
            let key = name
                .to_str()
                .and_then(|it| it.strip_prefix("AWS_")?.to_ascii_lowercase().parse().ok());
            key.zip(value.to_str())
                .into_iter()
                .fold(client, |client, (key, value)| client.with_config(key, value))
        });
        let mut s3 = AmazonS3Builder::from_env()
            .with_bucket_name(bucket)
            .with_retry(retry)
            .with_client_options(client);
        if let Some(endpoint) = &self.s3_endpoint {
            crate::client::http::parse_url("artifacts.s3_endpoint", endpoint)?;
            s3 = s3.with_endpoint(endpoint).with_allow_http(true);
        }
        s3 = self.s3_region.iter().fold(s3, AmazonS3Builder::with_region);
        s3 = self.s3_access_key_id.iter().fold(s3, |s3, id| s3.with_access_key_id(&id.0));
        s3 = self.s3_secret_access_key.iter().fold(s3, |s3, key| s3.with_secret_access_key(&key.0));
        Ok(Some(Arc::new(PrefixStore::new(s3.build().map_err(|error| wrong(&error))?, prefix))))
    }

    /// Says where blobs go, having written, read and deleted one if that is a bucket. `known` is a
    /// site's id and some objects that its record names.
    #[cfg(feature = "cli")]
    pub(crate) async fn probe(
        &self,
        data_dir: &Path,
        known: Option<(String, Vec<String>)>,
    ) -> Result<&str, SetupError> {
        let failed = |what: &'static str| {
            move |error| {
                SetupError::setting(
                    "artifacts.store",
                    format!("cannot {what}: {}", crate::error::with_causes(&error)),
                )
            }
        };
        let bucket = self.bucket()?;
        if let Some(bucket) = &bucket {
            let trial = ObjectPath::from(format!("check-{}", uuid::Uuid::new_v4().simple()));
            bucket.list_with_delimiter(None).await.map_err(failed("list"))?;
            bucket.put(&trial, "trackside check".into()).await.map_err(failed("write"))?;
            let read = bucket.get(&trial).await.map_err(failed("read"));
            bucket.delete(&trial).await.map_err(failed("delete")).and(read)?;
        }
        let (site, objects) = known.unwrap_or_default();
        let mut lacking = 0;
        for path in objects.iter().map(|object| path_of(&site, object)) {
            lacking += usize::from(match &bucket {
                Some(bucket) => bucket.head(&path).await.is_err(),
                None => {
                    tokio::fs::metadata(data_dir.join("blobs").join(path.as_ref())).await.is_err()
                }
            });
        }
        if lacking > 0 {
            let problem = format!(
                "it lacks {lacking} of {} files that the record names; hubs that share a database \
                 must share a store",
                objects.len()
            );
            return Err(SetupError::setting("artifacts.store", problem));
        }
        Ok(self.store.as_deref().unwrap_or("in the data directory"))
    }
}

fn path_of(site: &str, object: &str) -> ObjectPath {
    ObjectPath::from_iter([site, object.get(..2).unwrap_or("_"), object])
}

pub(crate) struct Blobs {
    store: Arc<dyn ObjectStore>,
    /// The store is the folder that `incoming` is in, so a staged file only has to be renamed.
    is_local: bool,
    site: String,
    incoming: PathBuf,
    small: small::Writer,
}

impl Blobs {
    /// It blocks.
    pub(crate) fn open(
        options: &Options,
        data_dir: &Path,
        site: String,
    ) -> Result<Self, SetupError> {
        let root = data_dir.join("blobs");
        let (incoming, failed) =
            (root.join("incoming"), || SetupError::io(format!("use {}", root.display())));
        std::fs::create_dir_all(&incoming).map_err(failed())?;
        let local = || {
            LocalFileSystem::new_with_prefix(&root).map_err(std::io::Error::other).map_err(failed())
        };
        let store = match options.bucket()? {
            Some(bucket) => bucket,
            None => Arc::new(local()?.with_fsync(true)),
        };
        Ok(Self {
            store,
            is_local: options.store.is_none(),
            site,
            incoming,
            small: small::Writer::new(root),
        })
    }

    fn path(&self, object: &str) -> ObjectPath {
        path_of(&self.site, object)
    }

    /// Returns the object's name, which begins with the SHA-256.
    pub(crate) async fn keep(&self, staged: Staged) -> Result<String, BlobError> {
        let object =
            format!("{}.{:08x}", staged.file.checksums.sha256, uuid::Uuid::new_v4().as_fields().0);
        let path = self.path(&object);
        match staged.whole {
            Whole::InMemory(bytes) if self.is_local => {
                self.small.write(path.as_ref(), bytes).await?
            }
            Whole::InMemory(bytes) => {
                drop(self.store.put(&path, bytes.into()).await.map_err(BlobError::of)?)
            }
            Whole::OnDisk(file, place) if self.is_local => {
                let file = tokio::fs::File::from_std(file);
                file.sync_all().await.map_err(BlobError::of)?;
                let name = place.file_name().unwrap_or_default().to_string_lossy();
                self.store
                    .rename(&ObjectPath::from_iter(["incoming", &name]), &path)
                    .await
                    .map_err(BlobError::of)?;
            }
            Whole::OnDisk(file, _place) => {
                self.upload(file.into(), staged.file.size, &path).await?
            }
        }
        Ok(object)
    }

    async fn upload(
        &self,
        mut file: tokio::fs::File,
        size: u64,
        path: &ObjectPath,
    ) -> Result<(), BlobError> {
        file.rewind().await.map_err(BlobError::of)?;
        let upload = self.store.put_multipart(path).await.map_err(BlobError::of)?;
        let mut parts = WriteMultipart::new_with_chunk_size(
            upload,
            LEAST_PART_BYTES.max(size / MOST_PARTS) as usize,
        );
        let mut chunks = ReaderStream::with_capacity(file, READ_BYTES);
        while let Some(chunk) = chunks.next().await {
            let has_room = parts.wait_for_capacity(2).await.map_err(BlobError::of);
            match has_room.and(chunk.map_err(BlobError::of)) {
                Ok(chunk) => parts.put(chunk),
                Err(error) => {
                    let _ = parts.abort().await;
                    return Err(error);
                }
            }
        }
        parts.finish().await.map(drop).map_err(BlobError::of)
    }

    pub(crate) async fn read(
        &self,
        object: &str,
        range: Range<u64>,
    ) -> Result<BoxStream<'static, std::io::Result<Bytes>>, BlobError> {
        if range.is_empty() {
            return Ok(futures_util::stream::empty().boxed());
        }
        let (length, options) =
            (range.end - range.start, GetOptions::new().with_range(Some(range.clone())));
        let found = match self.store.get_opts(&self.path(object), options).await {
            Err(object_store::Error::NotFound { .. }) => {
                return Err(BlobError::Missing);
            }
            found => found.map_err(BlobError::of)?,
        };
        Ok(match found.payload {
            // The library would read a file 8 KiB at a time.
            GetResultPayload::File(file, _) => {
                let mut file = tokio::fs::File::from_std(file);
                if range.start > 0 {
                    file.seek(std::io::SeekFrom::Start(range.start))
                        .await
                        .map_err(BlobError::of)?;
                }
                ReaderStream::with_capacity(
                    file.take(length),
                    length.min(READ_BYTES as u64) as usize,
                )
                .boxed()
            }
            GetResultPayload::Stream(stream) => stream.map_err(Into::into).boxed(),
        })
    }

    /// For a small object.
    pub(crate) async fn read_whole(&self, object: &str) -> Option<Bytes> {
        let path = self.path(object);
        match self.is_local {
            true => self.small.read(path.as_ref()).await,
            false => self.store.get(&path).await.ok()?.bytes().await.ok(),
        }
    }

    pub(crate) async fn lacks(&self, object: &str) -> bool {
        matches!(
            self.store.head(&self.path(object)).await,
            Err(object_store::Error::NotFound { .. })
        )
    }

    /// An object that stays is found again among the strays.
    pub(crate) async fn delete(&self, object: &str) {
        match self.store.delete(&self.path(object)).await {
            Ok(()) | Err(object_store::Error::NotFound { .. }) => {}
            Err(error) => {
                let error = crate::error::with_causes(&error);
                tracing::warn!(error, "a blob could not be deleted, so it takes room still");
            }
        }
    }

    /// The names of all this site's objects.
    pub(crate) fn objects(&self) -> BoxStream<'static, String> {
        let all = self.store.list(Some(&ObjectPath::from(&*self.site)));
        all.filter_map(async |found| {
            Some(found.map_err(BlobError::of).ok()?.location.filename()?.to_owned())
        })
        .boxed()
    }
}
