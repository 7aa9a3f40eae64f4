//! `GET /artifactory/REPO/PATH`.

use axum::body::Body;
use axum::extract::State;
use axum::http::header::{CONTENT_LENGTH, CONTENT_RANGE, IF_RANGE, RANGE};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;

use super::address::{Address, encoded};
use super::condition::condition;
use crate::event::Timestamp;
use crate::record::repositories::attachments::Attached;
use crate::replica::{Item, path};
use crate::repository::no_item;
use crate::server::{App, Problem, Shared};

pub(super) async fn download(
    State(app): Shared,
    method: Method,
    Address { place, .. }: Address,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let repo = app.repositories.find(&place.key).await?.id;
    match app.repositories.store.live_item(repo, &place.path).await? {
        Some((item, _)) => send(&app, repo, &item, &method, &headers).await,
        None => checksum(&app, repo, &place.path).await,
    }
}

/// `FILE.sha256` and its like, which Ansible and Maven ask for.
async fn checksum(app: &App, repo: i64, path: &str) -> Result<Response, Problem> {
    let (path, kind) = path.rsplit_once('.').ok_or_else(no_item)?;
    let (item, _) = app.repositories.store.live_item(repo, path).await?.ok_or_else(no_item)?;
    let sums = &item.content.file().ok_or_else(no_item)?.checksums;
    let all = [("sha256", &sums.sha256), ("sha1", &sums.sha1), ("md5", &sums.md5)];
    let (_, sum) = all.into_iter().find(|(name, _)| *name == kind).ok_or_else(no_item)?;
    Ok(([("cache-control", "private, no-cache")], sum.clone()).into_response())
}

/// The caller has seen to it that the request may have the file.
pub(in crate::server) async fn send_attached(
    app: &App,
    attached: &Attached,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Response, Problem> {
    let repo = app.repositories.find(&attached.repo).await?.id;
    let (item, _) =
        app.repositories.store.live_item(repo, &attached.path).await?.ok_or_else(no_item)?;
    if item.content.file() != Some(&attached.file) {
        return Err(Problem::new(
            StatusCode::GONE,
            "the file has been replaced since the run attached it",
        ));
    }
    send(app, repo, &item, method, headers).await
}

async fn send(
    app: &App,
    repo: i64,
    item: &Item,
    method: &Method,
    headers: &HeaderMap,
) -> Result<Response, Problem> {
    let (federation, condition) = (&app.federation, condition(headers));
    let file = item.content.file().ok_or_else(no_item)?;

    let (sums, name) = (&file.checksums, encoded(path::name(&item.path)));
    let (tag, modified) =
        (format!("\"{}\"", sums.sha1), Timestamp::from_millis(item.modified.at).http_date());
    condition.check_match(Some(item))?;
    let is_unchanged =
        headers.get(IF_RANGE).is_none_or(|known| *known == tag || *known == sums.sha1);
    let response = if condition.is_cached(item) {
        StatusCode::NOT_MODIFIED.into_response()
    } else if method == Method::HEAD {
        [(CONTENT_LENGTH, file.size)].into_response()
    } else {
        let object = federation.object_of(repo, file).await?;
        let range = headers.get(RANGE).filter(|_| is_unchanged);
        let response = match serve(app, &object, file.size, range).await {
            Err(_) if app.repositories.blobs.lacks(&object).await => {
                serve(app, &federation.replace_lost(repo, file).await?, file.size, range).await?
            }
            response => response?,
        };
        if !response.status().is_success() {
            return Ok(response);
        }
        app.repositories.count_download(repo, &item.path);
        response
    };
    let described = [
        ("content-type", mime_guess::from_path(&*item.path).first_or_octet_stream().to_string()),
        (
            "content-disposition",
            format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}"),
        ),
        ("x-artifactory-filename", name),
        ("x-checksum-sha1", sums.sha1.clone()),
        ("x-checksum-md5", sums.md5.clone()),
        ("x-checksum-sha256", sums.sha256.clone()),
        ("last-modified", modified),
        ("etag", tag),
    ];
    // Whatever the file is, a browser must not run it with this origin's rights.
    let fixed = [
        ("accept-ranges", "bytes"),
        ("cache-control", "private, no-cache"),
        ("content-security-policy", "sandbox; default-src 'none'"),
        ("x-content-type-options", "nosniff"),
    ];
    let mut response = (described, fixed, response).into_response();
    if response
        .headers()
        .get("content-type")
        .is_some_and(|kind| kind.to_str().is_ok_and(|kind| kind.ends_with("script")))
    {
        response.headers_mut().insert("content-type", HeaderValue::from_static("text/plain"));
    }
    Ok(response)
}

/// A header that cannot be read, or that asks for several ranges, gets the whole.
pub(super) async fn serve(
    app: &App,
    object: &str,
    size: u64,
    wanted: Option<&HeaderValue>,
) -> Result<Response, Problem> {
    let wanted =
        wanted.and_then(|header| http_range_header::parse_range_header(header.to_str().ok()?).ok());
    let part = match wanted.filter(|ranges| ranges.len() == 1).map(|ranges| ranges.validate(size)) {
        Some(Ok(ranges)) => ranges.first().map(|range| *range.start()..*range.end() + 1),
        Some(Err(_)) => {
            let refusal = Problem::new(
                StatusCode::RANGE_NOT_SATISFIABLE,
                format!("the file has {size} bytes"),
            );
            return Ok(([(CONTENT_RANGE, format!("bytes */{size}"))], refusal).into_response());
        }
        None => None,
    };
    let range = part.clone().unwrap_or(0..size);
    let length = [(CONTENT_LENGTH, range.end - range.start)];
    let place = app.place_for_a_file()?;
    let chunks = app.repositories.blobs.read(object, range).await?;
    let body = Body::from_stream(chunks.inspect(move |_| {
        let _kept = &place;
    }));
    Ok(match part {
        Some(part) => {
            let place = [(CONTENT_RANGE, format!("bytes {}-{}/{size}", part.start, part.end - 1))];
            (StatusCode::PARTIAL_CONTENT, place, length, body).into_response()
        }
        None => (length, body).into_response(),
    })
}
