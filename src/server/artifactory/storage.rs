//! `GET /artifactory/api/storage/REPO/PATH`: info, listings, counts and properties.

use std::collections::BTreeSet;

use axum::extract::State;
use serde::Serialize;
use serde_json::{Value, json};

use super::address::{Address, url};
use super::property_list;
use crate::event::Timestamp;
use crate::record::repositories::browse::Downloads;
use crate::replica::repository::Repository;
use crate::replica::{Content, Item, Signature, path};
use crate::repository::no_item;
use crate::server::query::Query;
use crate::server::{App, Problem, Shared};
use axum::response::{IntoResponse, Response};

const PAGE: usize = 512;
/// What is read after a jump past a folder, since the next path may be in another.
const PAGE_AFTER_JUMP: usize = 8;
const MOST_ENTRIES: usize = 200_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    uri: String,
    size: i64,
    last_modified: Timestamp,
    folder: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha1: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sha2: Option<String>,
}

pub(super) fn describe(app: &App, key: &str, item: &Item) -> Value {
    let updated = item.modified.at.max(item.properties_version.clock / 1000);
    let mut info = json!({
        "repo": key,
        "path": format!("/{}", item.path),
        "uri": url(app, "api/storage", key, &item.path),
        "created": Timestamp::from_millis(item.created.at),
        "lastModified": Timestamp::from_millis(item.modified.at),
        "lastUpdated": Timestamp::from_millis(updated),
    });
    for (name, signature) in [("createdBy", &item.created), ("modifiedBy", &item.modified)] {
        signature.by.iter().for_each(|by| info[name] = json!(by));
    }
    if let Some(file) = item.content.file() {
        info["size"] = json!(file.size.to_string());
        info["mimeType"] =
            json!(mime_guess::from_path(&*item.path).first_or_octet_stream().as_ref());
        info["downloadUri"] = json!(url(app, "", key, &item.path));
        (info["checksums"], info["originalChecksums"]) =
            (json!(file.checksums), json!(file.checksums));
    }
    info
}

/// A folder exists if it was made, or for as long as something is in it.
async fn find(
    app: &App,
    repository: &Repository,
    path: &str,
) -> Result<(Item, Downloads), Problem> {
    let store = &app.repositories.store;
    if let Some(found) = store.live_item(repository.id, path).await? {
        return Ok(found);
    }
    let at = match path {
        "" => repository.created_at,
        _ => {
            store
                .items_inside(repository.id, path, "", 1)
                .await?
                .first()
                .ok_or_else(no_item)?
                .created
                .at
        }
    };
    let (created, modified) = (Signature { at, by: None }, Signature { at, by: None });
    Ok((
        Item { path: path.into(), content: Content::Folder, created, modified, ..Item::default() },
        Downloads::default(),
    ))
}

pub(super) async fn show(
    State(app): Shared,
    Address { place, .. }: Address,
    query: Query,
) -> Result<Response, Problem> {
    let repository = app.repositories.find(&place.key).await?;
    let ((item, downloads), key) = (find(&app, &repository, &place.path).await?, &place.key);
    let uri = url(&app, "api/storage", key, &item.path);
    let answer = if let Some(names) = query.last("properties") {
        let (names, mut chosen) = (property_list::names(names), item.properties);
        chosen.retain(|name, _| names.is_empty() || names.contains(name));
        if chosen.is_empty() {
            return Err(Problem::not_found("No properties could be found."));
        }
        json!({ "uri": uri, "properties": chosen })
    } else if query.last("stats").is_some() {
        json!({
            "uri": url(&app, "", key, &item.path),
            "downloadCount": downloads.count,
            "lastDownloaded": downloads.latest,
            // These count downloads through remote repositories, and there are none.
            "remoteDownloadCount": 0,
            "remoteLastDownloaded": 0,
        })
    } else if query.last("list").is_some() {
        return list(&app, repository.id, &item, uri, &query).await;
    } else {
        let mut info = describe(&app, key, &item);
        // Beyond Artifactory's answer, so that a page need not provoke the 404 of `?properties`.
        if !item.properties.is_empty() {
            info["properties"] = json!(item.properties);
        }
        if item.content == Content::Folder {
            let children = entries(&app, repository.id, &item.path, 1).await?;
            info["children"] = children
                .into_iter()
                .map(|it| json!({ "uri": it.uri, "folder": it.folder }))
                .collect();
        }
        info
    };
    Ok(axum::Json(answer).into_response())
}

async fn list(
    app: &App,
    repo: i64,
    folder: &Item,
    uri: String,
    query: &Query,
) -> Result<Response, Problem> {
    #[derive(Serialize)]
    struct Listing {
        uri: String,
        created: Timestamp,
        files: Vec<Entry>,
    }
    if folder.content != Content::Folder {
        return Err(Problem::bad_request("Expected folder but found file"));
    }
    let depth = match query.flag("deep")? {
        Some(true) => query.one("depth")?.filter(|&depth| depth > 0).unwrap_or(usize::MAX),
        _ => 1,
    };
    let (shows_folders, mut files) =
        (query.flag("listFolders")? == Some(true), entries(app, repo, &folder.path, depth).await?);
    files.retain(|entry| shows_folders || !entry.folder);
    Ok(axum::Json(Listing { uri, created: Timestamp::now(), files }).into_response())
}

/// What is in a folder, down to a depth. It jumps over what lies deeper.
async fn entries(app: &App, repo: i64, top: &str, depth: usize) -> Result<Vec<Entry>, Problem> {
    let (mut entries, mut folders, mut after, mut limit) =
        (Vec::new(), BTreeSet::new(), String::new(), PAGE);
    let mut snapshot = app.repositories.store.snapshot().await?;
    loop {
        let items = snapshot.items_inside(repo, top, &after, limit).await?;
        let Some(last) = items.last() else { return Ok(snapshot.close().await.map(|()| entries)?) };
        let too_deep =
            path::within(&last.path, top).and_then(|rest| path::ancestors(rest).nth(depth - 1));
        (after, limit) = match too_deep {
            Some(folder) => {
                (format!("{}/{}", path::join(top, folder), path::bounds("").1), PAGE_AFTER_JUMP)
            }
            None => (last.path.to_string(), PAGE),
        };
        for item in &items {
            let (rest, last_modified) = (
                path::within(&item.path, top).unwrap_or_default(),
                Timestamp::from_millis(item.modified.at),
            );
            for (level, shown) in path::ancestors(rest).chain([rest]).take(depth).enumerate() {
                let file = item.content.file().filter(|_| level == rest.matches('/').count());
                if file.is_some() || folders.insert(shown.to_owned()) {
                    let (sha1, sha2) = file
                        .map(|it| (it.checksums.sha1.clone(), it.checksums.sha256.clone()))
                        .unzip();
                    let size = file.map_or(-1, |file| file.size.cast_signed());
                    entries.push(Entry {
                        uri: format!("/{shown}"),
                        size,
                        last_modified,
                        folder: file.is_none(),
                        sha1,
                        sha2,
                    });
                }
            }
        }
        if entries.len() > MOST_ENTRIES {
            return Err(Problem::bad_request(format!(
                "a listing may have {MOST_ENTRIES} entries; list a smaller folder"
            )));
        }
    }
}
