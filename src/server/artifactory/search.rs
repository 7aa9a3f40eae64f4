//! `POST /artifactory/api/search/aql`.

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};

use crate::event::{Text, Timestamp};
use crate::replica::{Item, path};
use crate::repository::search::{aql, folder_of};
use crate::server::rest::Caller;
use crate::server::{Problem, Shared};

const MOST_QUERY_BYTES: usize = 256 << 10;

/// Each is made as it is written, so that the answer is not held twice.
struct Results(Vec<(Text, Item)>);

impl Serialize for Results {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.iter().map(|(key, item)| describe(key, item)))
    }
}

fn describe(key: &str, item: &Item) -> Value {
    let (file, modified) = (item.content.file(), Timestamp::from_millis(item.modified.at));
    let mut described = json!({
        "repo": key,
        "path": folder_of(&item.path),
        "name": path::name(&item.path),
        "type": if file.is_some() { "file" } else { "folder" },
        "size": item.size(),
        "created": Timestamp::from_millis(item.created.at),
        "modified": modified,
        "updated": modified,
    });
    if let Some(sums) = file.map(|file| &file.checksums) {
        for (name, sum) in
            [("actual_md5", &sums.md5), ("actual_sha1", &sums.sha1), ("sha256", &sums.sha256)]
        {
            described[name] = json!(sum);
        }
    }
    if !item.properties.is_empty() {
        let pairs =
            item.properties.iter().flat_map(|(key, values)| values.iter().map(move |it| (key, it)));
        described["properties"] =
            pairs.map(|(key, value)| json!({ "key": key, "value": value })).collect();
    }
    described
}

pub(super) async fn search(
    State(app): Shared,
    Extension(principal): Caller,
    body: Body,
) -> Result<Response, Problem> {
    #[derive(Serialize)]
    struct Found {
        results: Results,
        range: Value,
    }
    let body = app.bodies.read(body, MOST_QUERY_BYTES, "a fixed limit for AQL").await?;
    let text =
        str::from_utf8(&body.bytes).map_err(|_| Problem::bad_request("the AQL is not UTF-8"))?;
    let search = aql::parse(text).map_err(Problem::bad_request)?;
    let found = app.repositories.search(&search, |key| principal.grant.covers_repo(key)).await?;
    let range = json!({ "start_pos": search.offset, "end_pos": found.len(), "total": found.len() });
    let answer = Found { results: Results(found), range };
    tokio::task::spawn_blocking(|| axum::Json(answer).into_response())
        .await
        .map_err(Problem::unavailable)
}
