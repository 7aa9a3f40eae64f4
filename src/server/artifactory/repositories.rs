//! `/artifactory/api/repositories`.

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Json;
use super::address::{check_covered, url};
use crate::event::named;
use crate::event::principal::Principal;
use crate::federation::membership::{Edit, MemberEdit};
use crate::replica::repository::{Repository, member_url, split_url};
use crate::server::query::{Query, Segment};
use crate::server::rest::Caller;
use crate::server::{App, Problem, Shared};

/// Clients send dozens of other fields, which mean nothing to a generic repository.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Given {
    key: Option<String>,
    rclass: Option<String>,
    package_type: Option<String>,
    description: Option<String>,
    priority: Option<String>,
    members: Option<Vec<GivenMember>>,
    #[serde(default, deserialize_with = "limit")]
    quota_bytes: Option<u64>,
    #[serde(default, deserialize_with = "limit")]
    expire_after_seconds: Option<u64>,
}

#[derive(Deserialize)]
struct GivenMember {
    url: String,
    mode: Option<String>,
    /// One client sends it as text.
    enabled: Option<Value>,
}

/// `null` removes a limit, as zero does.
fn limit<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    Option::deserialize(from).map(|limit| limit.or(Some(0)))
}

pub(super) fn choice<T: serde::de::DeserializeOwned>(
    field: &str,
    text: Option<&str>,
) -> Result<Option<T>, Problem> {
    let chosen = text.map(|text| named(&text.to_ascii_lowercase())).transpose();
    chosen.map_err(|error| Problem::bad_request(format!("`{field}`: {error}")))
}

impl GivenMember {
    fn into_edit(self) -> Result<MemberEdit, Problem> {
        let malformed = || {
            Problem::bad_request(
                "a member's `url` must be like https://HOST/artifactory/KEY, with no password",
            )
        };
        let (hub, key) = split_url(self.url.trim().trim_end_matches('/')).ok_or_else(malformed)?;
        let enabled = self.enabled.map(|value| {
            value.as_bool().or_else(|| value.as_str()?.to_ascii_lowercase().parse().ok())
        });
        let enabled = enabled.map(|known| {
            known.ok_or_else(|| Problem::bad_request("a member's `enabled` must be true or false"))
        });
        Ok(MemberEdit {
            url: member_url(&hub, key),
            mode: choice("mode", self.mode.as_deref())?,
            enabled: enabled.transpose()?,
        })
    }
}

async fn read_edit(
    app: &App,
    principal: &Principal,
    key: &str,
    body: Body,
) -> Result<Edit, Problem> {
    #[derive(Deserialize, PartialEq)]
    #[serde(rename_all = "lowercase")]
    enum Class {
        Local,
        Federated,
    }
    check_covered(key, &principal.grant)?;
    let given: Given = app.bodies.json(body).await?;
    if given.key.is_some_and(|named| named != key) {
        return Err(Problem::bad_request("`key` differs from the one in the URL"));
    }
    if given.package_type.is_some_and(|kind| !kind.eq_ignore_ascii_case("generic")) {
        return Err(Problem::bad_request("`packageType`: only generic repositories are served"));
    }
    // A member is sent federation.secret, which opens every federated repository.
    if given.members.as_ref().is_some_and(|members| !members.is_empty())
        && principal.grant.is_narrowed()
    {
        return Err(Problem::forbidden("naming `members` needs a token that is not narrowed"));
    }
    Ok(Edit {
        is_federated: choice::<Class>("rclass", given.rclass.as_deref())?
            .map(|class| class == Class::Federated),
        description: given.description,
        quota_bytes: given.quota_bytes,
        expire_after_seconds: given.expire_after_seconds,
        priority: choice("priority", given.priority.as_deref())?,
        members: given
            .members
            .map(|members| members.into_iter().map(GivenMember::into_edit).collect())
            .transpose()?,
    })
}

fn class(repository: &Repository) -> &'static str {
    if repository.is_federated() { "federated" } else { "local" }
}

async fn add_usage(
    app: &App,
    repository: &Repository,
    mut described: Value,
) -> Result<Value, Problem> {
    described["usedBytes"] = json!(app.repositories.store.used_bytes(repository.id).await?);
    let settings = &repository.settings;
    for (name, limit) in [
        ("quotaBytes", settings.quota_bytes),
        ("expireAfterSeconds", settings.expire_after_seconds),
    ] {
        limit.into_iter().for_each(|limit| described[name] = json!(limit));
    }
    Ok(described)
}

async fn describe(app: &App, repository: &Repository) -> Json {
    let settings = &repository.settings;
    let mut described = json!({
        "key": repository.key,
        "rclass": class(repository),
        "packageType": "generic",
        "description": settings.description,
        "priority": settings.priority,
        "repoLayoutRef": "simple-default",
    });
    if repository.is_federated() {
        described["members"] = settings
            .members
            .iter()
            .map(|it| json!({ "url": it.url, "enabled": it.enabled, "mode": it.mode }))
            .collect();
    }
    Ok(add_usage(app, repository, described).await?.into())
}

pub(super) async fn list(State(app): Shared, Extension(principal): Caller, query: Query) -> Json {
    let is_wanted =
        |key, value: &str| query.last(key).is_none_or(|wanted| wanted.eq_ignore_ascii_case(value));
    let all = app.repositories.store.repositories().await?.into_iter();
    let shown = all.filter(|it| {
        principal.grant.covers_repo(&it.key)
            && is_wanted("type", class(it))
            && is_wanted("packageType", "generic")
    });
    let mut entries = Vec::new();
    for it in shown.collect::<Vec<_>>() {
        let (kind, url) = (class(&it).to_ascii_uppercase(), url(&app, "", &it.key, ""));
        let entry = json!({ "key": it.key, "type": kind, "url": url, "packageType": "generic", "description": it.settings.description });
        entries.push(add_usage(&app, &it, entry).await?);
    }
    Ok(Value::from(entries).into())
}

pub(super) async fn show(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
) -> Json {
    check_covered(&key, &principal.grant)?;
    describe(&app, &app.repositories.find(&key).await?).await
}

pub(super) async fn create(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
    body: Body,
) -> Json {
    let edit = read_edit(&app, &principal, &key, body).await?;
    describe(&app, &app.federation.create_repository(&key, edit).await?).await
}

pub(super) async fn update(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
    body: Body,
) -> Json {
    let edit = read_edit(&app, &principal, &key, body).await?;
    describe(&app, &app.federation.update_repository(&key, edit).await?).await
}

pub(super) async fn delete(
    State(app): Shared,
    Extension(principal): Caller,
    Segment(key): Segment,
) -> Json {
    check_covered(&key, &principal.grant)?;
    app.federation.delete_repository(&key).await?;
    Ok(json!({ "message": format!("{key} has been deleted here.") }).into())
}
