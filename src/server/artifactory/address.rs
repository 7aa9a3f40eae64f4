//! The repository and path that a request names, and the URLs that answers give for them.

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::event::Properties;
use crate::event::grant::Grant;
use crate::event::pass::Pass;
use crate::federation::folders::Place;
use crate::replica::path;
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
        let mut text = parts.uri.path().strip_prefix("/artifactory/").unwrap_or_default();
        if let Some(call) = text.strip_prefix("api/") {
            let known = call
                .split_once('/')
                .filter(|(name, _)| ["storage", "metadata", "copy", "move"].contains(name));
            text = known
                .ok_or_else(|| Problem::not_found("this part of Artifactory's API is not served"))?
                .1;
        }
        // Split before decoding, since an encoded `;` is part of a name.
        let (named, parameters) = text.split_once(';').unwrap_or((text, ""));
        let mut matrix = Properties::new();
        for (key, value) in parameters
            .split(';')
            .filter(|it| !it.is_empty())
            .map(|it| it.split_once('=').unwrap_or((it, "")))
        {
            matrix.entry(decoded(key)?).or_default().push(decoded(value)?);
        }
        let grant = &parts
            .extensions
            .get::<std::sync::Arc<Pass>>()
            .ok_or_else(crate::server::access::no_token)?
            .grant;
        Ok(Self {
            place: place(&decoded(named)?, grant)?,
            ends_in_slash: named.ends_with('/'),
            matrix,
        })
    }
}

fn decoded(text: &str) -> Result<String, Problem> {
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
