//! Federation's status and control, for admins.

use std::collections::BTreeMap;

use axum::Extension;
use axum::extract::State;
use serde_json::{Value, json};

use super::Json;
use super::address::check_covered;
use super::repositories::choice;
use crate::event::Timestamp;
use crate::event::principal::Principal;
use crate::federation::membership::Edit;
use crate::federation::status::{FederationStatus, LinkStatus, RepositoryStatus};
use crate::record::repositories::binaries::FailedTask;
use crate::replica::Conflict;
use crate::replica::repository::Repository;
use crate::server::query::{Query, Segment};
use crate::server::rest::{Answer, Caller};
use crate::server::{App, Problem, Shared};

async fn named(app: &App, principal: &Principal, key: &str) -> Result<Repository, Problem> {
    check_covered(key, &principal.grant)?;
    Ok(app.repositories.find(key).await?)
}

/// The one in `repoKey`, or else all that the token covers.
async fn chosen(
    app: &App,
    principal: &Principal,
    query: &Query,
) -> Result<Vec<Repository>, Problem> {
    if let Some(key) = query.last("repoKey") {
        return Ok(vec![named(app, principal, key).await?]);
    }
    let all = app.repositories.store.repositories().await?.into_iter();
    Ok(all.filter(|it| it.is_federated() && principal.grant.covers_repo(&it.key)).collect())
}

async fn statuses(app: &App, principal: &Principal) -> Result<Vec<RepositoryStatus>, Problem> {
    Ok(app.federation.status(|key| principal.grant.covers_repo(key), false).await?.repositories)
}

fn hub_and_key(url: &str) -> (&str, &str) {
    url.rsplit_once("/artifactory/").unwrap_or((url, ""))
}

fn confirmed(message: &str) -> Json {
    Ok(json!({ "message": message }).into())
}

pub(super) async fn overview(
    State(app): Shared,
    Extension(principal): Caller,
) -> Answer<FederationStatus> {
    Ok(app.federation.status(|key| principal.grant.covers_repo(key), true).await?.into())
}

pub(super) async fn state_summary(State(app): Shared, Extension(principal): Caller) -> Json {
    let mut counts = BTreeMap::<_, u64>::new();
    for link in statuses(&app, &principal).await?.into_iter().flat_map(|it| it.members) {
        *counts.entry(link.status).or_default() += 1;
    }
    Ok(json!({ "federationStates": counts }).into())
}

pub(super) async fn state_list(State(app): Shared, Extension(principal): Caller) -> Json {
    let member = |link: &LinkStatus| {
        json!({
            "url": link.url,
            "repoKey": hub_and_key(&link.url).1,
            "aggregatedStatus": link.status,
            "supported": true,
            "disabled": !link.enabled,
            "inLag": link.status == "DELAYED",
        })
    };
    let federation = |it: &RepositoryStatus| json!({ "localRepoKey": it.key, "priority": it.priority, "memberInfoList": it.members.iter().map(member).collect::<Value>() });
    Ok(json!({ "federations": statuses(&app, &principal).await?.iter().map(federation).collect::<Value>() }).into())
}

pub(super) async fn connections(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
) -> Json {
    let repository = named(&app, &principal, &key).await?;
    let links =
        app.federation.status_of(&repository, false).await?.members.into_iter().map(|link| {
            let (hub, remote_key) = hub_and_key(&link.url);
            json!({
                "localRepoKey": key,
                "localPlatformUrl": hub_and_key(&repository.url).0,
                "remoteRepoKey": remote_key,
                "remotePlatformUrl": hub,
                "status": link.status,
                "lagInMs": link.lag_ms,
                "queuedEvents": link.queued,
                "disabled": !link.enabled,
                "supported": true,
            })
        });
    Ok(json!({ "memberConnections": links.collect::<Value>() }).into())
}

pub(super) async fn repository(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
) -> Json {
    let repository = named(&app, &principal, &key).await?;
    let status = app.federation.status_of(&repository, true).await?;
    let without_bytes = app.repositories.store.count_files_without_bytes(repository.id).await?;
    let mirrors = status.members.iter().map(|LinkStatus { url, status, lag_ms, depth, .. }| {
        json!({
            "remoteUrl": url,
            "remoteRepoKey": hub_and_key(url).1,
            "status": status,
            "createEvents": depth.creates,
            "updateEvents": depth.updates + depth.syncs,
            "deleteEvents": depth.deletes,
            "propsEvents": depth.property_changes,
            "errorEvents": depth.parked,
            "lagInMS": lag_ms,
        })
    });
    Ok(axum::Json(json!({
        "localKey": key,
        "binariesTasksInfo": { "inProgressTasks": status.binary_tasks.waiting, "failingTasks": status.binary_tasks.failing },
        "mirrorEventsStatusInfo": mirrors.collect::<Value>(),
        "federatedArtifactStatus": {
            "countFullyReplicateArtifacts": status.files.saturating_sub(without_bytes),
            "countArtificiallyReplicatedArtifacts": without_bytes,
        },
    })))
}

pub(super) async fn parked(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
) -> Json {
    let mut all = Vec::new();
    for link in app.federation.chosen_links(&named(&app, &principal, &key).await?, None).await? {
        all.extend(app.repositories.store.parked(link.id).await?.into_iter().map(|it| {
            let at = Timestamp::from_millis(it.at);
            json!({ "member": link.url, "path": it.path, "attempts": it.attempts, "reason": it.reason, "parkedAt": at })
        }));
    }
    Ok(json!({ "parked": all }).into())
}

pub(super) async fn conflicts(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
) -> Json {
    let all = app.repositories.store.conflicts(named(&app, &principal, &key).await?.id).await?;
    let shown = all.into_iter().map(|(Conflict { winner, loser }, at)| {
        let (mut won, mut lost) = (json!({ "member": winner.version.member }), json!({ "member": loser.version.member }));
        winner.content.file().into_iter().for_each(|file| won["sha256"] = json!(file.checksums.sha256));
        loser.content.file().into_iter().for_each(|file| (lost["checksums"], lost["size"]) = (json!(file.checksums), json!(file.size)));
        json!({ "path": loser.path, "recordedAt": Timestamp::from_millis(at), "winner": won, "loser": lost })
    });
    Ok(json!({ "conflicts": shown.collect::<Value>() }).into())
}

pub(super) async fn full_sync(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
    query: Query,
) -> Json {
    let (repository, member) =
        (named(&app, &principal, &key).await?, query.last("mirror").filter(|url| !url.is_empty()));
    if query.flag("isDry")? == Some(true) {
        let (paths, count) = app.federation.try_full_sync(&repository, member).await?;
        return Ok(json!({ "message": format!("A Full Sync would carry {count} changes."), "resultPaths": paths }).into());
    }
    app.federation.begin_full_sync(&repository, member).await?;
    let links = app.federation.chosen_links(&repository, member).await?;
    match links.iter().find_map(|link| Some((&link.url, link.error.as_ref()?))) {
        Some((url, why)) => {
            confirmed(&format!("The Full Sync waits for {url}, and begins when it answers: {why}"))
        }
        None => confirmed("The Full Sync has begun."),
    }
}

pub(super) async fn config_sync(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
) -> Json {
    app.federation.resend_settings(&named(&app, &principal, &key).await?).await?;
    confirmed("The settings are being sent.")
}

pub(super) async fn recover(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Json {
    for repository in chosen(&app, &principal, &query).await? {
        app.federation.retry_parked(&repository).await?;
    }
    confirmed("What was parked is being sent again.")
}

pub(super) async fn prioritize(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
    query: Query,
) -> Json {
    check_covered(&key, &principal.grant)?;
    let priority = choice("priorityLevel", Some(query.last("priorityLevel").unwrap_or_default()))?;
    app.federation.update_repository(&key, Edit { priority, ..Edit::default() }).await?;
    confirmed("The priority is set.")
}

pub(super) async fn failures(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Json {
    let mut all = Vec::new();
    for Repository { id, key, .. } in chosen(&app, &principal, &query).await? {
        for FailedTask { item, attempts, reason } in app.repositories.store.failed_tasks(id).await?
        {
            all.extend(item.content.file().map(|file| {
                let (sha1, sha256) = (&file.checksums.sha1, &file.checksums.sha256);
                json!({ "repoKey": key, "sha1": sha1, "sha256": sha256, "path": item.path, "attempts": attempts, "reason": reason })
            }));
        }
    }
    Ok(json!({ "failures": all }).into())
}

fn sha1(query: &Query) -> Result<Option<String>, Problem> {
    query.parsed("sha1", |text| {
        hex::decode(text).map(hex::encode).map_err(|_| "it must be in hex".into())
    })
}

pub(super) async fn replay_failures(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Json {
    let mut count = 0;
    for repository in chosen(&app, &principal, &query).await? {
        count += app.federation.replay_failed_tasks(&repository, sha1(&query)?.as_deref()).await?;
    }
    Ok(json!({ "replayTasks": count }).into())
}

pub(super) async fn delete_failures(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Json {
    let mut count = 0;
    for repository in chosen(&app, &principal, &query).await? {
        count += app.federation.delete_failed_tasks(&repository, sha1(&query)?.as_deref()).await?;
    }
    Ok(json!({ "deletedTasks": count }).into())
}
