//! Keeps other sites' pages out: by their `Origin`, and by the `Host` that DNS rebinding leaves.

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use url::Url;

use super::Options;
use crate::SetupError;
use crate::server::{App, Problem};

pub(super) struct Site {
    origins: Vec<String>,
    /// `None` if any will do. Loopback names always do.
    hosts: Option<Vec<String>>,
    /// Also addresses, and names without a dot, since no other site can own one.
    is_exposed: bool,
}

impl Site {
    pub(super) fn new(options: &Options, own_urls: &[&String]) -> Result<Self, SetupError> {
        let origins = options.allowed_origins.iter().map(|text| match Url::parse(text) {
            _ if text == "*" => Ok(text.clone()),
            Ok(url) if url.has_host() && ["", "/"].contains(&url.path()) => {
                Ok(url.as_str().trim_end_matches('/').to_owned())
            }
            _ => Err(SetupError::setting(
                "auth.allowed_origins",
                format!("{text:?} is not like https://app.example.com"),
            )),
        });
        let own: Vec<_> = own_urls
            .iter()
            .filter_map(|url| Some(Url::parse(url).ok()?.host_str()?.to_owned()))
            .collect();
        let hosts = options.allowed_hosts.iter().chain(&own).map(|text| {
            let unreadable = |_| {
                SetupError::setting("auth.allowed_hosts", format!("{text:?} is not a host's name"))
            };
            Ok(text.parse::<Authority>().map_err(unreadable)?.host().to_ascii_lowercase())
        });
        // With tokens, a page that has rebound its name gains nothing.
        let takes_any = options.allowed_hosts.is_empty() && options.is_on();
        Ok(Self {
            is_exposed: options.allow_anonymous,
            origins: origins.collect::<Result<_, _>>()?,
            hosts: (!takes_any).then(|| hosts.collect::<Result<_, SetupError>>()).transpose()?,
        })
    }

    fn takes_host(&self, host: &str) -> bool {
        let Some(hosts) = &self.hosts else { return true };
        let Ok(name) = host.parse::<Authority>().map(|host| host.host().to_ascii_lowercase())
        else {
            return false;
        };
        let address = name.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
        name == "localhost"
            || self.is_exposed && (address.is_ok() || !name.contains('.'))
            || address.is_ok_and(|address| address.is_loopback())
            || hosts.contains(&name)
    }

    fn takes_origin(&self, origin: &str, host: &str, headers: &HeaderMap) -> bool {
        // The scheme is not compared, since a proxy in front may be the one that speaks TLS.
        let site = origin.split_once("://").map_or("", |(_, site)| site);
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        // No page can set this on a WebSocket, nor on any other request without asking first.
        let forwarded = header("x-forwarded-host").filter(|it| self.takes_host(it));
        // nginx's `$host` has no port. A browser that says the page is another origin's is believed.
        let may_lack_port = header("sec-fetch-site").is_none_or(|it| it == "same-origin");
        let name = site.rsplit_once(':').filter(|_| may_lack_port).map(|(name, _)| name);
        let is_own = |host: &str| {
            [site].into_iter().chain(name).any(|it| !it.is_empty() && it.eq_ignore_ascii_case(host))
        };
        is_own(host)
            || forwarded.is_some_and(is_own)
            || self.origins.iter().any(|allowed| allowed == "*" || allowed == origin)
    }
}

/// Stricter than what lets a token through, since a browser sends a cookie by itself.
pub(super) fn is_from_own_page(headers: &HeaderMap, public_url: &Url) -> bool {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_own = |origin: &str| {
        let site = origin.split_once("://").map(|(_, site)| site);
        origin == public_url.origin().ascii_serialization()
            || site.is_some() && [header("host"), header("x-forwarded-host")].contains(&site)
    };
    match header("sec-fetch-site") {
        Some(site) => ["same-origin", "none"].contains(&site),
        None => header("origin").is_none_or(is_own),
    }
}

pub(in crate::server) fn check(app: &App, request: &Request) -> Result<(), Problem> {
    let headers = request.headers();
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(HOST).or(request.uri().authority().map(Authority::as_str));
    let site = &app.access.site;
    if host.is_some_and(|host| !site.takes_host(host)) {
        return Err(Problem::forbidden(
            "the Host header names another site; see auth.allowed_hosts",
        ));
    }
    // The pages' own files are no secret, and with them a page can say what is wrong.
    let is_public = request.uri().path().starts_with("/assets/");
    let is_foreign = |origin| !site.takes_origin(origin, host.unwrap_or_default(), headers);
    if !is_public && header(ORIGIN).is_some_and(is_foreign) {
        return Err(Problem::forbidden(
            "pages from this origin are not allowed; see auth.allowed_origins, or have the proxy pass Host on",
        ));
    }
    Ok(())
}
