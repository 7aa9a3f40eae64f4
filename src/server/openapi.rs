//! The OpenAPI document, made from the table of routes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::Problem;
use super::access::Need;
use super::routes::{self, Route};
use crate::{EventType, TrainState};

type Describe = fn(&mut SchemaGenerator) -> Schema;

/// A media type, and what is in it.
#[derive(Clone, Copy)]
pub(super) struct Content(&'static str, Describe);

impl Content {
    pub(super) fn json<T: JsonSchema>() -> Self {
        Self("application/json", SchemaGenerator::subschema_for::<T>)
    }

    pub(super) fn text(media_type: &'static str) -> Self {
        Self(media_type, String::json_schema)
    }

    fn describe(self, schemas: &mut SchemaGenerator) -> Value {
        json!({ self.0: { "schema": self.1(schemas) } })
    }
}

/// A key of the query, its schema and its meaning.
#[derive(Clone, Copy)]
pub(super) struct Parameter(pub(super) &'static str, pub(super) Describe, pub(super) &'static str);

fn names(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "array", "items": { "type": "string", "minLength": 1 } })
}

const RUN: Parameter = Parameter("run", names, "A run's `externalId`");
pub(super) const TRAIN: Parameter = Parameter("train", names, "A train's name");
pub(super) const TAG: Parameter = Parameter(
    "tag",
    names,
    "A tag, as `KEY:VALUE`. With `tag.KEY=VALUE` in its place, different keys must all match",
);
pub(super) const CHILDREN: Parameter =
    Parameter("children", bool::json_schema, "Also asks all of the run's open descendants");
pub(super) const FILES: Parameter =
    Parameter("files", bool::json_schema, "Also deletes the files that the runs have attached");
pub(super) const REPO_OF_FILE: Parameter =
    Parameter("repo", String::json_schema, "The repository, if the run has that path in several");
const OUTPUT: Parameter = Parameter("output", bool::json_schema, "`false` leaves outputs out");
pub(super) const ID: Parameter = Parameter(
    "id",
    String::json_schema,
    "The run or train, where the path has `-` for it. Proxies rewrite slashes and dots in a path",
);
pub(super) const AFTER: Parameter =
    Parameter("after", String::json_schema, "Where the page before ended");
pub(super) const MANUAL: Parameter =
    Parameter("manual", bool::json_schema, "Nothing is sent until the client asks");
pub(super) const FILTERS: &[Parameter] = &[
    RUN,
    TRAIN,
    TAG,
    Parameter("type", <Vec<EventType>>::json_schema, "An event's type"),
    Parameter("repo", names, "A repository's key"),
    OUTPUT,
];
pub(super) const FEED: &[Parameter] = &[
    Parameter("after", String::json_schema, "`start`, `now` or a cursor: the record feed"),
    Parameter(
        "snapshot",
        bool::json_schema,
        "A subscription starts with the state of each open run",
    ),
];
pub(super) const RUN_FILTERS: &[Parameter] = &[
    RUN,
    TRAIN,
    TAG,
    Parameter("state", <Vec<TrainState>>::json_schema, "A run's state"),
    Parameter("parent", names, "The parent's `externalId`"),
    Parameter("search", String::json_schema, "Part of the run's id or train, in any case"),
    Parameter(
        "since",
        String::json_schema,
        "Runs that ended, or are open and began, at or after this time, or this span back from now",
    ),
    Parameter("until", String::json_schema, "The same, before this time or span"),
    Parameter(
        "min_duration",
        String::json_schema,
        "Runs that took at least this long, such as `30s`",
    ),
    Parameter(
        "failure",
        String::json_schema,
        "`any`, or a group of /v1/failures: runs with such a failed attempt, to which `since` and `until` then apply. Needs `operate`",
    ),
    Parameter(
        "sort",
        |_| json_schema!({ "enum": ["duration"] }),
        "The runs that have a duration, longest first",
    ),
    OUTPUT,
];
pub(super) const SPAN: &[Parameter] = &[
    Parameter(
        "since",
        String::json_schema,
        "A time, or a span back from now. For figures, `24h` by default",
    ),
    Parameter("until", String::json_schema, "The same; now by default"),
];
pub(super) const SEARCH_LINES: Parameter = Parameter(
    "search",
    String::json_schema,
    "Part of the line, whatever its case, spacing and colours",
);
pub(super) const LOGS: &[Parameter] = &[
    SEARCH_LINES,
    RUN,
    TRAIN,
    Parameter("level", crate::LogLevel::json_schema, "The least level"),
];
pub(super) const STREAM: &[Parameter] = &[
    Parameter("offset", String::json_schema, "`-1`, `now`, or a `Stream-Next-Offset`"),
    Parameter("live", |_| json_schema!({ "enum": ["long-poll", "sse"] }), "Waits for more"),
    Parameter("cursor", String::json_schema, "The last `Stream-Cursor`"),
    Parameter(
        "encoding",
        |_| json_schema!({ "enum": ["base64"] }),
        "Keeps text exact over SSE, which has no carriage return",
    ),
];
pub(super) const STATISTICS: &[Parameter] = &[
    TRAIN,
    Parameter(
        "bucket",
        String::json_schema,
        "Adds figures for each span of this length, such as `1h`",
    ),
];

pub(super) fn limit<const MOST: usize>() -> Parameter {
    let schema = |_: &mut _| json_schema!({ "type": "integer", "minimum": 1, "maximum": MOST });
    Parameter("limit", schema, "The most items in the page")
}

fn operation(route: &Route, schemas: &mut SchemaGenerator) -> Value {
    let in_path = route.path.split('/').filter_map(|segment| segment.strip_prefix('{'));
    let in_path = in_path.map(|name| {
        let schema = json!({ "type": "string", "minLength": 1 });
        json!({ "name": name.trim_matches(['*', '}']), "in": "path", "required": true, "schema": schema })
    });
    let in_query = route.parameters.iter().map(|Parameter(name, schema, description)| {
        json!({ "name": name, "in": "query", "description": description, "schema": schema(schemas) })
    });
    let parameters: Vec<_> = in_path.chain(in_query).collect();
    let problem = Content("application/problem+json", SchemaGenerator::subschema_for::<Problem>);
    let mut refusal =
        if route.path.starts_with("/artifactory/") { json!({}) } else { problem.describe(schemas) };
    if route.path.starts_with("/artifactory/")
        || route.path.ends_with("/graphql")
        || route.path == "/readyz"
    {
        refusal["application/json"] = json!({ "schema": true });
    }
    let mut success = json!({ "description": "Done" });
    if let Some(content) = route.response {
        success["content"] = content.describe(schemas);
    }
    let refusal = json!({ "description": "Refused, with the cause", "content": refusal });
    let security = match route.need {
        Need::Nothing => json!([]),
        Need::Membership => json!([{ "member": [] }]),
        Need::Identity => json!([{ "token": [] }]),
        Need::SubscribeSoon => json!([{ "token": ["subscribe"] }]),
        Need::Scope(scope) | Need::Unnarrowed(scope) => json!([{ "token": [scope.name()] }]),
    };
    let mut operation = json!({
        "summary": route.summary,
        "parameters": parameters,
        "security": security,
        "responses": { route.status.to_string(): success, "default": refusal },
    });
    if let Some(content) = route.request {
        // An upload has no body if the file is empty, or is deployed by its checksum.
        let is_required = content.0 == "application/json";
        operation["requestBody"] =
            json!({ "required": is_required, "content": content.describe(schemas) });
    }
    operation
}

pub(super) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|it| it.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let mut paths = BTreeMap::<_, BTreeMap<_, _>>::new();
    for route in routes::all() {
        let method = route.method.as_str().to_lowercase();
        paths
            .entry(route.path.replace('*', ""))
            .or_default()
            .insert(method, operation(&route, &mut schemas));
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Trackside", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": {
            "schemas": schemas.take_definitions(true),
            "securitySchemes": {
                "token": { "type": "http", "scheme": "bearer" },
                "member": { "type": "http", "scheme": "bearer", "description": "federation.secret" },
            },
        },
    })
}

pub(super) async fn show() -> impl IntoResponse {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| document().to_string());
    ([(CONTENT_TYPE, "application/json")], DOCUMENT.as_str())
}

#[cfg(test)]
mod tests {
    use crate::event::write::Written;
    use crate::server::graphql;

    #[test]
    fn the_files_in_schema_are_what_the_code_makes() {
        let pretty = |json| serde_json::to_string_pretty(&json).unwrap() + "\n";
        for (name, made) in [
            ("openapi.json", pretty(super::document())),
            ("event.schema.json", pretty(schemars::schema_for!(Written).into())),
            ("schema.graphql", graphql::sdl()),
        ] {
            let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("schema").join(name);
            if std::env::var_os("UPDATE_SCHEMA").is_some() {
                std::fs::write(&path, &made).unwrap();
            }
            let is_current = std::fs::read_to_string(&path).is_ok_and(|stored| stored == made);
            assert!(
                is_current,
                "schema/{name} is out of date; run `UPDATE_SCHEMA=1 cargo test schema`"
            );
        }
    }
}
