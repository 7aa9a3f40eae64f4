//! `GET /artifactory/api/archive/download/REPO/PATH`: a folder as one archive, written as it is sent.

use std::io::{self, BufWriter};
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryFutureExt, stream};
use tokio::runtime::Handle;
use tokio_util::io::{ReaderStream, StreamReader, SyncIoBridge};

use super::address::{Address, encoded};
use crate::replica::{Item, path};
use crate::repository::archive::{Entry, FORMATS, Format};
use crate::repository::{Fault, no_item};
use crate::server::query::Query;
use crate::server::{App, Problem, Shared};

const MOST_FILES: usize = 200_000;
const BUFFER_BYTES: usize = 256 << 10;

pub(super) fn take_turn(app: &App) -> Result<tokio::sync::OwnedSemaphorePermit, Problem> {
    let busy = |_| Problem::unavailable("too many archives are being read or written; try again");
    app.archives.clone().try_acquire_owned().map_err(busy)
}

pub(super) async fn download(
    State(app): Shared,
    method: Method,
    Address { place, .. }: Address,
    query: Query,
) -> Result<Response, Problem> {
    let kind = query.last("archiveType").unwrap_or("zip");
    let name = format!("{}.{kind}", path::name(&path::join(&place.key, &place.path)));
    let format = Format::of(&name)
        .ok_or_else(|| Problem::bad_request(format!("`archiveType` must be {FORMATS}")))?;
    let repo = app.repositories.find(&place.key).await?.id;
    if !app.repositories.is_folder_in(&place).await? {
        let file = app.repositories.store.live_item(repo, &place.path).await?;
        return Err(file.map_or_else(
            || no_item().into(),
            |_| Problem::bad_request("Expected folder but found file"),
        ));
    }
    let name = encoded(&name);
    let headers = [
        ("content-type", format.media_type().into()),
        (
            "content-disposition",
            format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}"),
        ),
        ("cache-control", "private, no-cache".into()),
    ];
    if method == Method::HEAD {
        return Ok(headers.into_response());
    }
    let turns = (take_turn(&app)?, app.place_for_a_file()?);
    let files = app.repositories.files_in(repo, &place.path, MOST_FILES).await?;
    let ((sending, writing), runtime) = (tokio::io::duplex(BUFFER_BYTES), Handle::current());
    let written = tokio::task::spawn_blocking(move || {
        let (_turns, to) =
            (turns, BufWriter::with_capacity(BUFFER_BYTES, SyncIoBridge::new(writing)));
        let entries = files.iter().map(|item| {
            let bytes = runtime.block_on(open(&app, repo, item)).map_err(io::Error::other)?;
            let path = path::within(&item.path, &place.path).unwrap_or_default();
            Ok((
                Entry { path, size: item.size(), modified: item.modified.at / 1000 },
                SyncIoBridge::new(bytes),
            ))
        });
        format.write(entries, to)
    });
    // A failure cuts the connection, so that a part of the folder is not taken for the whole.
    let ending =
        written.map_err(io::Error::other).and_then(async |it| it.map(|()| bytes::Bytes::new()));
    let chunks = ReaderStream::with_capacity(sending, BUFFER_BYTES).chain(stream::once(ending));
    Ok((headers, Body::from_stream(chunks)).into_response())
}

async fn open(
    app: &Arc<App>,
    repo: i64,
    item: &Item,
) -> Result<impl tokio::io::AsyncRead + Unpin + use<>, Fault> {
    let file = item.content.file().ok_or_else(no_item)?;
    let object = app.federation.object_of(repo, file).await?;
    Ok(StreamReader::new(app.repositories.blobs.read(&object, 0..file.size).await?))
}
