//! `/artifactory`: generic repositories as Artifactory's clients expect them, and federation.

mod address;
mod archive;
mod condition;
mod deploy;
mod download;
mod federation;
mod members;
mod properties;
mod property_list;
mod repositories;
mod search;
mod storage;
mod transfer;

pub(super) use self::download::send_attached;
use axum::http::StatusCode;
use serde_json::Value;

use super::Problem;
use super::access::Need;
use super::openapi::Content;
use super::routes::{PUBLISH, Route, SUBSCRIBE, route};
use crate::blob::BlobError;
use crate::event::grant::Scope;
use crate::federation::status::FederationStatus;
use crate::repository::Fault;

const ADMIN: Need = Need::Scope(Scope::Admin);

type Json = Result<axum::Json<Value>, Problem>;

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        let status = match fault {
            Fault::Store(error) => return error.into(),
            Fault::Invalid(_) => StatusCode::BAD_REQUEST,
            Fault::Forbidden(_) => StatusCode::FORBIDDEN,
            Fault::NotFound(_) => StatusCode::NOT_FOUND,
            Fault::Conflict(_) => StatusCode::CONFLICT,
            Fault::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Fault::Condition(_) => StatusCode::PRECONDITION_FAILED,
            Fault::Left => StatusCode::GONE,
            Fault::OverQuota(_) | Fault::Blob(BlobError::Full) => StatusCode::INSUFFICIENT_STORAGE,
            Fault::Unavailable(_) | Fault::Blob(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, fault)
    }
}

impl From<BlobError> for Problem {
    fn from(error: BlobError) -> Self {
        Fault::from(error).into()
    }
}

/// Told of a later one, JFrog's CLI would use calls that are not served.
async fn version() -> axum::Json<Value> {
    serde_json::json!({ "version": "7.0.0", "revision": "0", "addons": [] }).into()
}

#[rustfmt::skip]
pub(super) fn routes() -> Vec<Route> {
    let json = |route: Route| route.gives::<Value>();
    let bytes = Content::text("application/octet-stream");
    vec![
        route("GET /artifactory/{*path}", SUBSCRIBE, download::download, "Downloads the file REPO/PATH, or a range of it").gives_as(Content::text("*/*")),
        json(route("PUT /artifactory/{*path}", PUBLISH, deploy::deploy, "Deploys a file, by its bytes or its checksum; with a last slash, makes a folder; with `X-Explode-Archive`, publishes an archive's files")).takes(bytes).status(201),
        route("DELETE /artifactory/{*path}", PUBLISH, transfer::delete, "Deletes a file or a folder").status(204),
        json(route("GET /artifactory/api/storage/{*path}", SUBSCRIBE, storage::show, "Info, or with `list`, `stats` or `properties`, those")),
        route("PUT /artifactory/api/storage/{*path}", PUBLISH, properties::set, "Sets `properties=a=1,2;b=3`").status(204),
        route("DELETE /artifactory/api/storage/{*path}", PUBLISH, properties::remove, "Removes `properties=a,b`").status(204),
        route("PATCH /artifactory/api/metadata/{*path}", PUBLISH, properties::patch, "Sets and removes properties").takes(Content::json::<properties::Patch>()).status(204),
        json(route("POST /artifactory/api/copy/{*path}", PUBLISH, transfer::copy, "Copies a file or a folder `to` REPO/PATH; also needs subscribe")),
        json(route("POST /artifactory/api/move/{*path}", PUBLISH, transfer::relocate, "Moves a file or a folder `to` REPO/PATH; also needs subscribe")),
        json(route("POST /artifactory/api/search/aql", SUBSCRIBE, search::search, "Searches, by the part of AQL that JFrog's CLI sends")).takes(Content::text("text/plain")),
        route("GET /artifactory/api/archive/{*path}", SUBSCRIBE, archive::download, "With download/REPO/PATH, a folder as one archive of `archiveType`").gives_as(Content::text("*/*")),
        route("GET /artifactory/api/system/ping", Need::Identity, async || "OK", "Whether the credential is good").gives_as(Content::text("text/plain")),
        json(route("GET /artifactory/api/system/version", Need::Identity, version, "The version of Artifactory that clients should take this for")),

        json(route("GET /artifactory/api/repositories", SUBSCRIBE, repositories::list, "The repositories")),
        json(route("GET /artifactory/api/repositories/{key}", ADMIN, repositories::show, "A repository's settings")),
        json(route("PUT /artifactory/api/repositories/{key}", ADMIN, repositories::create, "Creates a repository, here and at its members")).takes(Content::json::<Value>()),
        json(route("POST /artifactory/api/repositories/{key}", ADMIN, repositories::update, "Changes some of a repository's settings")).takes(Content::json::<Value>()),
        json(route("DELETE /artifactory/api/repositories/{key}", ADMIN, repositories::delete, "Deletes a repository, at this member only")),

        route("GET /v1/federation", ADMIN, federation::overview, "Each federated repository, and its links").gives::<FederationStatus>(),
        json(route("GET /artifactory/api/federation/status/stateSummary", ADMIN, federation::state_summary, "How many links are in each state")),
        json(route("GET /artifactory/api/federation/status/stateList", ADMIN, federation::state_list, "Each link's state")),
        json(route("GET /artifactory/api/federation/status/connectionStates/{key}", ADMIN, federation::connections, "A repository's links")),
        json(route("GET /artifactory/api/federation/status/repo/{key}", ADMIN, federation::repository, "A repository's queues and binary tasks")),
        json(route("GET /artifactory/api/federation/parked/{key}", ADMIN, federation::parked, "The changes that members have rejected")),
        json(route("GET /artifactory/api/federation/conflicts/{key}", ADMIN, federation::conflicts, "The latest conflicts, with their losers")),
        json(route("POST /artifactory/api/federation/fullSync/{key}", ADMIN, federation::full_sync, "Begins a Full Sync, with all or with `mirror`; `isDry=true` only compares")),
        json(route("POST /artifactory/api/federation/forceFullSync/{key}", ADMIN, federation::full_sync, "The same as fullSync")),
        json(route("POST /artifactory/api/federation/configSync/{key}", ADMIN, federation::config_sync, "Sends the settings again")),
        json(route("POST /artifactory/api/federation/recovery", ADMIN, federation::recover, "Retries what is parked, in all or in `repoKey`")),
        json(route("PUT /artifactory/api/federation/prioritization/{key}", ADMIN, federation::prioritize, "Sets `priorityLevel`")),
        json(route("GET /artifactory/api/federation/binaries/failures/list", ADMIN, federation::failures, "The binary tasks that have failed, in all or in `repoKey`")),
        json(route("PUT /artifactory/api/federation/binaries/failures/replay", ADMIN, federation::replay_failures, "Retries them, or the one with `sha1`")),
        json(route("DELETE /artifactory/api/federation/binaries/failures/delete", ADMIN, federation::delete_failures, "Gives them up, or the one with `sha1`")),

        json(route("POST /artifactory/api/federation/v1/{key}/changes", Need::Membership, members::changes, "For members: applies a letter")).takes(Content::json::<Value>()),
        json(route("GET /artifactory/api/federation/v1/{key}/items", Need::Membership, members::items, "For members: a page of versions, `after` a path")),
        route("GET /artifactory/api/federation/v1/{key}/blobs/{sha256}", Need::Membership, members::blob, "For members: a file's bytes").gives_as(bytes),
        json(route("POST /artifactory/api/federation/v1/{key}/blobs", Need::Membership, members::bundle, "For members: the bytes of many small files")).takes(Content::json::<Vec<String>>()),
        route("GET /artifactory/api/federation/v1/{key}/ping", Need::Membership, members::ping, "For members: whether this one is still there").status(204),
    ]
}
