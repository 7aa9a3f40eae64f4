//! `PUT /artifactory/REPO/PATH`.

use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use serde_json::{Value, json};

use super::address::Address;
use super::condition::condition;
use super::storage;
use crate::blob::Staged;
use crate::event::Checksums;
use crate::replica::{check_properties, path};
use crate::repository::archive::{FORMATS, Format};
use crate::repository::files::Target;
use crate::repository::{Repositories, check_writable};
use crate::server::body::next_chunk;
use crate::server::query::Query;
use crate::server::rest::Caller;
use crate::server::{App, Problem, Shared};

const CHECKSUM_HEADERS: [(&str, &[usize]); 4] = [
    ("x-checksum-sha256", &[64]),
    ("x-checksum-sha1", &[40]),
    ("x-checksum-md5", &[32]),
    ("x-checksum", &[32, 40, 64]),
];

pub(super) async fn deploy(
    State(app): Shared,
    Extension(principal): Caller,
    address: Address,
    query: Query,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Value>), Problem> {
    let is_set = |name: &str| {
        headers.get(name).is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"true"))
    };
    let (repositories, Address { place, ends_in_slash, matrix }) = (&app.repositories, address);
    if headers.contains_key(axum::http::header::CONTENT_RANGE) {
        return Err(Problem::bad_request(
            "an upload cannot be resumed; send the whole file, with no Content-Range",
        ));
    }
    let repository = repositories.find(&place.key).await?;
    check_writable(&repository)?;
    check_properties(&matrix).map_err(Problem::bad_request)?;
    if place.path.is_empty() {
        return Err(Problem::bad_request(
            "the path is empty; name a file or a folder in the repository",
        ));
    }
    let expected = expected_digests(&headers)?;
    let target = Target {
        key: place.key,
        path: place.path,
        properties: matrix,
        by: principal.subject.clone(),
        condition: condition(&headers),
    };
    if is_set("x-explode-archive") || is_set("x-explode-archive-atomic") {
        let replaces = query.flag("replace")?.unwrap_or(false);
        return Ok((
            StatusCode::CREATED,
            Json(publish(&app, target, replaces, &expected, body).await?),
        ));
    }

    let item = if ends_in_slash {
        if next_chunk(&mut body.into_data_stream(), None)
            .await?
            .is_some_and(|chunk| !chunk.is_empty())
        {
            return Err(Problem::bad_request(
                "a path that ends in a slash is a folder, which takes no body",
            ));
        }
        repositories.make_folder(target).await?
    } else if is_set("x-checksum-deploy") {
        let digest = expected
            .first()
            .ok_or_else(|| Problem::bad_request("a checksum deploy needs a checksum header"))?;
        let (holder, file) = app.federation.find_by_digest(digest, &principal.grant).await?;
        verify(&file.checksums, &expected)?;
        repositories.deploy_known(target, holder, file).await?
    } else {
        let _place = app.place_for_a_file()?;
        repositories.check_ahead(&repository, &target, body.size_hint().lower()).await?;
        let staged = receive(repositories, body).await?;
        verify(&staged.file.checksums, &expected)?;
        repositories.deploy(target, staged).await?
    };
    Ok((StatusCode::CREATED, Json(storage::describe(&app, &repository.key, &item))))
}

/// The target names the archive, and its files go in the folder that it would be in.
async fn publish(
    app: &App,
    target: Target,
    replaces: bool,
    expected: &[String],
    body: Body,
) -> Result<Value, Problem> {
    let unknown =
        || Problem::bad_request(format!("the name of an archive to explode must end in {FORMATS}"));
    let format = Format::of(&target.path).ok_or_else(unknown)?;
    let _place = app.place_for_a_file()?;
    let staged = receive(&app.repositories, body).await?;
    verify(&staged.file.checksums, expected)?;
    let _turn = super::archive::take_turn(app)?;
    let folder =
        Target { path: path::ancestors(&target.path).last().unwrap_or_default().into(), ..target };
    let (repo, path) = (folder.key.clone(), format!("/{}", folder.path));
    let published = app.repositories.publish(folder, (format, staged), replaces).await?;
    Ok(
        json!({ "repo": repo, "path": path, "files": published.files, "deleted": published.deleted }),
    )
}

fn expected_digests(headers: &HeaderMap) -> Result<Vec<String>, Problem> {
    let given = CHECKSUM_HEADERS
        .iter()
        .filter_map(|(name, lengths)| Some((name, lengths, headers.get(*name)?)));
    let digests = given.filter(|(.., value)| !value.is_empty()).map(|(name, lengths, value)| {
        let digest = value
            .to_str()
            .ok()
            .filter(|text| lengths.contains(&text.len()) && hex::decode(text).is_ok());
        let malformed = || {
            Problem::new(
                StatusCode::CONFLICT,
                format!("the header {name} is not such a checksum, in hex"),
            )
        };
        digest.map(str::to_ascii_lowercase).ok_or_else(malformed)
    });
    digests.collect()
}

fn verify(Checksums { sha1, md5, sha256 }: &Checksums, expected: &[String]) -> Result<(), Problem> {
    for given in expected {
        if let Some(actual) = [sha1, md5, sha256]
            .into_iter()
            .find(|actual| actual.len() == given.len() && *actual != given)
        {
            let mismatch = format!("the checksum {given} was given, and the content's is {actual}");
            return Err(Problem::new(StatusCode::CONFLICT, mismatch));
        }
    }
    Ok(())
}

async fn receive(repositories: &Repositories, body: Body) -> Result<Staged, Problem> {
    let most = repositories.options.most_bytes;
    let check = |size| match size > most {
        true => Err(Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the file is over {most} bytes (limits.artifact)"),
        )),
        false => Ok(()),
    };
    check(body.size_hint().lower())?;
    let (mut chunks, mut staging) = (body.into_data_stream(), repositories.blobs.begin_upload());
    while let Some(chunk) = next_chunk(&mut chunks, None).await? {
        check(staging.size() + chunk.len() as u64)?;
        staging = staging.add(&chunk).await?;
    }
    Ok(staging.finish().await?)
}
