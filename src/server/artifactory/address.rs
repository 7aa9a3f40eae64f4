//! The repository and path that a request names, and the URLs that answers give for them.

use axum::extract::FromRequestParts;
use axum::http::header::USER_AGENT;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::event::Properties;
use crate::event::grant::Grant;
use crate::event::principal::Principal;
use crate::replica::path;
use crate::repository::folders::Place;
use crate::server::{App, Problem};

const IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A place that the caller's token covers.
pub(super) struct Address {
    pub(super) place: Place,
    pub(super) ends_in_slash: bool,
    /// What follows `;` in the request's path.
    pub(super) matrix: Properties,
}

impl<S: Sync> FromRequestParts<S> for Address {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let text = parts.uri.path().strip_prefix("/artifactory/").unwrap_or_default();
        // Some clients leave a `;` in a name unencoded, and must not be given another file for it.
        let is_matrix = !is_jfrog(&parts.headers)
            && text.split(';').skip(1).all(|it| it.is_empty() || it.contains('='));
        let (named, parameters) = match text.strip_prefix("api/") {
            Some(call) => {
                let calls = ["storage/", "metadata/", "copy/", "move/", "archive/download/"];
                let rest = calls.iter().find_map(|name| call.strip_prefix(name));
                let unknown = || Problem::not_found("this part of Artifactory's API is not served");
                split_matrix(rest.ok_or_else(unknown)?, is_matrix)
            }
            None => split_matrix(text, parts.method != Method::DELETE || is_matrix),
        };
        // JFrog's CLI writes a space in a property as a form does, and the other clients mean `+`.
        let plus = if is_jfrog(&parts.headers) { " " } else { "+" };
        let mut matrix = Properties::new();
        for (key, value) in parameters.iter().map(|it| it.split_once('=').unwrap_or((it, ""))) {
            let [key, value] = [key, value].map(|text| decoded(&text.replace('+', plus)));
            matrix.entry(key?).or_default().push(value?);
        }
        let grant = &parts
            .extensions
            .get::<std::sync::Arc<Principal>>()
            .ok_or_else(crate::server::access::no_token)?
            .grant;
        Ok(Self {
            place: place(&decoded(&named)?, grant)?,
            ends_in_slash: named.ends_with('/'),
            matrix,
        })
    }
}

pub(super) fn is_jfrog(headers: &HeaderMap) -> bool {
    headers.get(USER_AGENT).and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains("jfrog"))
}

/// Splits `REPO;a=1/PATH;b=2` into the place and its parameters. That comes before decoding, since
/// an encoded `;` is part of a name.
fn split_matrix(text: &str, has_parameters: bool) -> (String, Vec<&str>) {
    if !has_parameters {
        return (text.into(), Vec::new());
    }
    let (repo, path) = text.split_at(text.find('/').unwrap_or(text.len()));
    let (mut named, mut parameters) = (String::new(), Vec::new());
    for part in [repo, path] {
        let (name, rest) = part.split_once(';').unwrap_or((part, ""));
        named += name;
        parameters.extend(rest.split(';').filter(|it| !it.is_empty()));
    }
    (named, parameters)
}

/// The last value of a key in a query, still encoded.
pub(super) fn raw_value<'a>(uri: &'a Uri, key: &str) -> Option<&'a str> {
    uri.query()?.rsplit('&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix('='))
}

pub(super) fn decoded(text: &str) -> Result<String, Problem> {
    Ok(percent_decode_str(text)
        .decode_utf8()
        .map_err(|_| Problem::bad_request("the path is not UTF-8"))?
        .into())
}

/// Reads `REPO/PATH`. Repeated slashes count as one, as in a file system.
pub(super) fn place(text: &str, grant: &Grant) -> Result<Place, Problem> {
    let mut parts = text.split('/').filter(|part| !part.is_empty());
    let (key, path) = (parts.next().unwrap_or_default(), parts.collect::<Vec<_>>().join("/"));
    check_covered(key, grant)?;
    path::check_key(key)
        .map_err(|_| Problem::not_found(format!("there is no repository {key:?}")))?;
    if !path.is_empty() {
        path::check(&path).map_err(Problem::bad_request)?;
    }
    Ok(Place { key: key.into(), path: path.into() })
}

pub(super) fn check_covered(key: &str, grant: &Grant) -> Result<(), Problem> {
    let refusal = || Problem::forbidden(format!("the token does not allow the repository {key:?}"));
    grant.covers_repo(key).then_some(()).ok_or_else(refusal)
}

pub(super) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, IN_PATHS).to_string()
}

/// `route` is empty, or such as `api/storage`.
pub(super) fn url(app: &App, route: &str, key: &str, path: &str) -> String {
    let hub = app.federation.setup.public_url.as_str().trim_end_matches('/');
    format!("{hub}/artifactory/{}", encoded(&path::join(&path::join(route, key), path)))
}
