//! The one place that decides who a caller is, and whether a route is open to them. What they
//! then see of it is decided by their [`Grant`].

mod jwks;
mod keys;
mod oidc;
mod quota;
mod revocation;
pub(super) mod sign_in;
pub(super) mod site;
pub(crate) mod token;

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use axum::extract::{ConnectInfo, Request};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use base64::Engine;
use parking_lot::RwLock;
use serde::Deserialize;
use sha2::{Digest, Sha256};

pub(crate) use quota::Quotas;
pub(super) use revocation::{Revocation, revoke};

use self::sign_in::SignIn;
use self::site::Site;
use self::token::{Claims, Several, Verifier};
use super::query::Query;
use super::{App, Problem};
use crate::SetupError;
use crate::event::grant::{Grant, Scope};
use crate::event::principal::Principal;
use crate::fanout::{CloseReason, Link};
use crate::record::revocations::Revocations;
use crate::setting::{self, Secret};

/// The settings under `auth`.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Options {
    pub(crate) secret: Option<Secret>,
    pub(crate) jwks_url: Option<Secret>,
    pub(crate) issuer: Option<String>,
    pub(crate) audience: Option<String>,
    scope_prefix: String,
    oidc: Option<oidc::Options>,
    #[serde(deserialize_with = "setting::list")]
    allowed_origins: Vec<String>,
    #[serde(deserialize_with = "setting::list")]
    allowed_hosts: Vec<String>,
    pub(crate) allow_anonymous: bool,
    api_keys: Vec<ApiKey>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with name, key and scope")]
struct ApiKey {
    name: String,
    key: Secret,
    scope: String,
    runs: Option<Vec<String>>,
    trains: Option<Vec<String>>,
    repos: Option<Vec<String>>,
    tags: Option<std::collections::BTreeMap<String, String>>,
}

impl Options {
    pub(crate) fn is_on(&self) -> bool {
        self.secret.is_some()
            || self.jwks_url.is_some()
            || self.oidc.is_some()
            || !self.api_keys.is_empty()
    }
}

/// What a route asks of its caller.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Nothing,
    /// Any valid credential.
    Identity,
    Scope(Scope),
    /// For what is about the whole hub: the scope, in a token that is not narrowed.
    Unnarrowed(Scope),
    /// `subscribe`. The credential may also come in the protocol's first message.
    SubscribeSoon,
    /// `federation.secret`, whether or not there are `auth` settings.
    Membership,
}

pub(crate) struct Access {
    /// `None` without `auth` settings.
    verifier: Option<Verifier>,
    sign_in: Option<SignIn>,
    api_keys: HashMap<[u8; 32], Arc<Principal>>,
    anyone: Arc<Principal>,
    site: Site,
    quotas: Quotas,
    revoked: RwLock<Arc<Revocations>>,
    loading_revocations: tokio::sync::Mutex<()>,
    pub(super) refused_connections: AtomicU64,
}

fn digest(credential: &str) -> [u8; 16] {
    // Of a JWT, only what is signed counts: an ECDSA signature has two valid spellings.
    let digest = Sha256::digest(keys::Token::parse(credential).map_or(credential, |it| it.signed));
    std::array::from_fn(|index| digest[index])
}

fn check_scope(key: &str, scope: &str) -> Result<(), SetupError> {
    let is_known =
        !scope.trim().is_empty() && scope.split_whitespace().all(|it| Scope::named(it).is_some());
    let problem = "it must list some of subscribe, publish, cancel, operate and admin";
    is_known.then_some(()).ok_or_else(|| SetupError::setting(key, problem))
}

fn key_digest(key: &str) -> [u8; 32] {
    Sha256::digest(key).into()
}

fn unauthorized(why: impl ToString) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, why)
}

pub(super) fn no_token() -> Problem {
    unauthorized("a token is needed; send it as `Authorization: Bearer`, or as `access_token`")
}

pub(super) fn require(grant: &Grant, scope: Scope) -> Result<(), Problem> {
    let lacking = || Problem::forbidden(format!("the token lacks the `{}` scope", scope.name()));
    grant.has(scope).then_some(()).ok_or_else(lacking)
}

impl Access {
    /// `own_urls` are where people and other hubs reach this one.
    pub(crate) fn new(
        options: &Options,
        quotas: Quotas,
        own_urls: &[&String],
    ) -> Result<Self, SetupError> {
        if options.jwks_url.is_some() && options.audience.is_none() {
            tracing::warn!(
                "without auth.audience, tokens made for other applications are accepted"
            );
        }
        let mut api_keys = HashMap::new();
        for ApiKey { name, key, scope, runs, trains, repos, tags } in
            options.api_keys.iter().cloned()
        {
            key.check_length("auth.api_keys.key", 16)?;
            check_scope("auth.api_keys.scope", &scope)?;
            let scope = Some(Several::One(scope));
            let claims =
                Claims { scope, sub: Some(name), runs, trains, repos, tags, ..Claims::default() };
            if api_keys
                .insert(key_digest(&key.0), Arc::new(claims.into_principal(digest(&key.0), "")))
                .is_some()
            {
                return Err(SetupError::setting("auth.api_keys.key", "two keys are the same"));
            }
        }
        let provider = options.oidc.as_ref().map(oidc::Provider::new).transpose()?;
        Ok(Self {
            sign_in: provider.map(|provider| SignIn { provider, key: Default::default() }),
            verifier: options.is_on().then(|| Verifier::new(options)).transpose()?,
            api_keys,
            anyone: Arc::new(Principal {
                grant: Arc::new(Grant::everything()),
                ..Principal::default()
            }),
            site: Site::new(options, own_urls)?,
            quotas,
            revoked: RwLock::default(),
            loading_revocations: Default::default(),
            refused_connections: AtomicU64::new(0),
        })
    }

    /// For what a socket asks, which passes no guard.
    pub(super) fn count_request(&self, principal: &Principal) -> Result<(), Problem> {
        principal
            .subject
            .as_ref()
            .map_or(Ok(()), |subject| self.quotas.count_request(Some(subject), None))
    }

    pub(super) fn is_on(&self) -> bool {
        self.verifier.is_some()
    }

    /// How many keys `auth.jwks_url` serves, if it is set.
    #[cfg(feature = "cli")]
    pub(crate) async fn check_jwks(&self) -> Option<Result<usize, String>> {
        Some(self.verifier.as_ref()?.jwks.as_ref()?.fetch().await)
    }

    /// The same for the provider of `auth.oidc`.
    #[cfg(feature = "cli")]
    pub(crate) async fn check_provider(&self) -> Option<Result<usize, String>> {
        Some(self.sign_in.as_ref()?.provider.probe().await)
    }

    pub(crate) fn set_session_key(&self, key: String) {
        self.sign_in.as_ref().map(|sign_in| sign_in.key.set(key));
    }

    pub(super) async fn identify(
        &self,
        credential: Option<&str>,
    ) -> Result<Option<Arc<Principal>>, Problem> {
        let Some(verifier) = &self.verifier else { return Ok(Some(self.anyone.clone())) };
        let Some(credential) = credential.map(without_scheme).filter(|text| !text.is_empty())
        else {
            return Ok(None);
        };
        let principal = match self.api_keys.get(&key_digest(credential)) {
            Some(principal) => principal.clone(),
            None => Arc::new(verifier.verify(credential).await?),
        };
        self.unless_revoked(principal)
    }

    fn unless_revoked(&self, principal: Arc<Principal>) -> Result<Option<Arc<Principal>>, Problem> {
        match revocation::covers(&self.revoked.read(), &principal) {
            true => Err(unauthorized("the token has been revoked")),
            false => Ok(Some(principal)),
        }
    }
}

fn without_scheme(credential: &str) -> &str {
    let bearer = credential
        .trim()
        .split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
    bearer.map_or(credential, |(_, token)| token).trim()
}

fn credential(request: &Request) -> Option<String> {
    let header = |name: &str| {
        Some(String::from_utf8_lossy(request.headers().get(name)?.as_bytes()).into_owned())
    };
    let password = |authorization: &str| {
        let (scheme, encoded) = authorization.split_once(' ')?;
        let login = base64::engine::general_purpose::STANDARD.decode(encoded.trim()).ok()?;
        let (_user, password) = str::from_utf8(&login).ok()?.split_once(':')?;
        scheme.eq_ignore_ascii_case("basic").then(|| password.to_owned())
    };
    let authorization = header(AUTHORIZATION.as_str()).map(|text| password(&text).unwrap_or(text));
    let in_query = || Query::of(request.uri()).last("access_token").map(Into::into);
    authorization.or_else(|| header("x-jfrog-art-api")).or_else(in_query)
}

/// Comes before every route, and gives its handler the caller's `Arc<Principal>`.
pub(super) async fn guard(app: &App, need: Need, request: &mut Request) -> Result<(), Problem> {
    if need == Need::Membership {
        let secret = app.federation.setup.options.secret.as_ref();
        let secret = secret.ok_or_else(|| {
            Problem::forbidden("federation is off, since federation.secret is not set")
        })?;
        // Digests are compared, so the time that this takes tells nothing of the secret.
        if credential(request).map(|given| key_digest(without_scheme(&given)))
            != Some(key_digest(secret.0.trim()))
        {
            return Err(unauthorized("the caller does not have this hub's federation.secret"));
        }
    } else if need != Need::Nothing {
        let principal = match app.access.identify(credential(request).as_deref()).await {
            Ok(None) => app
                .cookie_session(request.headers())
                .map_or(Ok(None), |it| app.access.unless_revoked(it.into())),
            identified => identified,
        };
        let subject =
            principal.as_ref().ok().and_then(|principal| principal.as_ref()?.subject.as_ref());
        let peer = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        app.access.quotas.count_request(subject, peer).inspect_err(|_| {
            let may_publish = matches!(&principal, Ok(Some(it)) if it.grant.has(Scope::Publish));
            if may_publish && need == Need::Scope(Scope::Publish) {
                app.core.note_refused_post();
            }
        })?;
        match (principal?, need) {
            (None, Need::SubscribeSoon) => {}
            (None, _) => return Err(no_token()),
            (Some(principal), Need::Unnarrowed(_)) if principal.grant.is_narrowed() => {
                return Err(Problem::forbidden(
                    "this is about the whole hub, and the token is narrowed",
                ));
            }
            (Some(principal), _) => {
                match need {
                    Need::Scope(scope) | Need::Unnarrowed(scope) => {
                        require(&principal.grant, scope)?
                    }
                    Need::SubscribeSoon => require(&principal.grant, Scope::Subscribe)?,
                    Need::Nothing | Need::Identity | Need::Membership => {}
                }
                request.extensions_mut().insert(principal);
            }
        }
    }
    Ok(())
}

impl App {
    /// Gives a subscriber's connection the credential that it has sent, or closes it.
    pub(super) fn authenticate_in_place(
        self: Arc<Self>,
        link: &mut Link,
        token: String,
        then: impl FnOnce(&mut Link) + Send + 'static,
    ) {
        let subject = link.principal().and_then(|principal| principal.subject.clone());
        let check = async move {
            let principal = self.access.identify(Some(&token)).await.and_then(|principal| {
                let principal = principal.ok_or_else(no_token)?;
                require(&principal.grant, Scope::Subscribe).map(|()| principal)
            });
            let principal = principal.map_err(|problem| match &*problem.detail {
                token::EXPIRED => CloseReason::TokenExpired,
                _ if problem.status == StatusCode::SERVICE_UNAVAILABLE => CloseReason::Restarting,
                _ => CloseReason::TokenRefused(problem.detail),
            })?;
            let quota_permit = if principal.subject == subject {
                None
            } else {
                self.access.quota_permit(&principal)?
            };
            Ok((principal, quota_permit))
        };
        link.defer(check, |checked, link| match checked {
            Ok((principal, quota_permit)) => {
                link.renew(principal, quota_permit);
                then(link);
            }
            Err(reason) => link.close(&reason),
        });
    }
}
