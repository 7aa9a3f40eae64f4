//! `PUT /artifactory/REPO/PATH`.

use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::{Extension, Json};
use serde_json::Value;

use super::address::Address;
use super::storage;
use crate::blob::Staged;
use crate::event::Checksums;
use crate::federation::files::Target;
use crate::federation::{Federation, check_writable};
use crate::replica::check_properties;
use crate::server::body::next_chunk;
use crate::server::rest::Caller;
use crate::server::{Problem, Shared};

const CHECKSUM_HEADERS: [(&str, &[usize]); 4] = [
    ("x-checksum-sha256", &[64]),
    ("x-checksum-sha1", &[40]),
    ("x-checksum-md5", &[32]),
    ("x-checksum", &[32, 40, 64]),
];

pub(super) async fn deploy(
    State(app): Shared,
    Extension(pass): Caller,
    address: Address,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Value>), Problem> {
    let is_set = |name: &str| {
        headers.get(name).is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"true"))
    };
    let (federation, Address { place, ends_in_slash, matrix }) = (&app.federation, address);
    if is_set("x-explode-archive") || is_set("x-explode-archive-atomic") {
        return Err(Problem::bad_request("exploding an archive is not served; deploy each file"));
    }
    let repository = federation.repository(&place.key).await?;
    check_writable(&repository)?;
    check_properties(&matrix).map_err(Problem::bad_request)?;
    if place.path.is_empty() {
        return Err(Problem::bad_request(
            "the path is empty; name a file or a folder in the repository",
        ));
    }
    let expected = expected_digests(&headers)?;
    let target =
        Target { key: place.key, path: place.path, properties: matrix, by: pass.subject.clone() };

    let item = if ends_in_slash {
        if next_chunk(&mut body.into_data_stream(), None)
            .await?
            .is_some_and(|chunk| !chunk.is_empty())
        {
            return Err(Problem::bad_request(
                "a path that ends in a slash is a folder, which takes no body",
            ));
        }
        federation.make_folder(target).await?
    } else if is_set("x-checksum-deploy") {
        let digest = expected
            .first()
            .ok_or_else(|| Problem::bad_request("a checksum deploy needs a checksum header"))?;
        let (holder, file) = federation.find_by_digest(digest, &pass.grant).await?;
        verify(&file.checksums, &expected)?;
        federation.deploy_known(target, holder, file).await?
    } else {
        let _place = app.place_for_a_file()?;
        let staged = receive(federation, body).await?;
        verify(&staged.file.checksums, &expected)?;
        federation.deploy(target, staged).await?
    };
    Ok((StatusCode::CREATED, Json(storage::describe(&app, &repository.key, &item))))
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

async fn receive(federation: &Federation, body: Body) -> Result<Staged, Problem> {
    let most = federation.setup.most_bytes;
    let check = |size| match size > most {
        true => Err(Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the file is over {most} bytes (limits.artifact)"),
        )),
        false => Ok(()),
    };
    check(body.size_hint().lower())?;
    let (mut chunks, mut staging) = (body.into_data_stream(), federation.blobs.begin_upload());
    while let Some(chunk) = next_chunk(&mut chunks, None).await? {
        check(staging.size() + chunk.len() as u64)?;
        staging = staging.add(&chunk).await?;
    }
    Ok(staging.finish().await?)
}
