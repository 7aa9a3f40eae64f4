//! JSON Web Tokens: their claims, and how they are checked.

use std::collections::BTreeMap;
use std::sync::Arc;

use jsonwebtoken::DecodingKey;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::jwks::Jwks;
use super::keys::{Key, Token};
use super::{Options, unauthorized};
use crate::SetupError;
use crate::event::Timestamp;
use crate::event::grant::{Grant, Scope};
use crate::event::principal::Principal;
use crate::server::Problem;

pub(super) const EXPIRED: &str = "the token has expired";
pub(super) const UNTRUSTED: &str = "the token is not signed by a key that this hub trusts";
pub(crate) const LEAST_SECRET_BYTES: usize = 32;
/// How far an issuer's clock may be ahead of the hub's.
const EARLY_MS: i64 = 60_000;

/// Providers give a claim of several values as one text or as a list.
#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Several {
    One(String),
    List(Vec<String>),
}

impl Several {
    pub(super) fn items(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::List(items) => items,
        }
    }
}

#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Claims {
    pub(crate) scope: Option<Several>,
    pub(crate) scp: Option<Several>,
    #[serde(deserialize_with = "text_or_number")]
    pub(crate) sub: Option<String>,
    pub(crate) exp: Option<serde_json::Number>,
    pub(crate) nbf: Option<serde_json::Number>,
    pub(crate) iat: Option<serde_json::Number>,
    #[serde(deserialize_with = "text_or_number")]
    pub(crate) jti: Option<String>,
    pub(crate) iss: Option<String>,
    pub(crate) aud: Option<Several>,
    pub(crate) runs: Option<Vec<String>>,
    pub(crate) trains: Option<Vec<String>>,
    pub(crate) repos: Option<Vec<String>>,
    pub(crate) tags: Option<BTreeMap<String, String>>,
}

fn text_or_number<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match serde_json::Value::deserialize(from)? {
        serde_json::Value::Null => Ok(None),
        serde_json::Value::String(text) => Ok(Some(text)),
        serde_json::Value::Number(number) => Ok(Some(number.to_string())),
        _ => Err(serde::de::Error::custom("expected a text")),
    }
}

fn millis(seconds: Option<&serde_json::Number>) -> Option<i64> {
    Some((seconds?.as_f64()? * 1000.0) as i64)
}

/// What a token must name, where that is set.
#[derive(Clone, Copy, Default)]
pub(super) struct Expected<'a> {
    pub(super) issuer: Option<&'a str>,
    pub(super) audience: Option<&'a str>,
}

impl Claims {
    pub(super) fn of(token: &Token) -> Result<Self, Problem> {
        token.claims().ok_or_else(|| unauthorized("a claim of the token has the wrong type"))
    }

    pub(super) fn expires_at(&self) -> Option<i64> {
        millis(self.exp.as_ref())
    }

    pub(super) fn check(&self, expected: Expected) -> Result<(), Problem> {
        let now = Timestamp::now().millis();
        let is_for =
            |audience: &str| self.aud.iter().flat_map(Several::items).any(|it| it == audience);
        Err(unauthorized(match () {
            () if self.exp.is_none() => "the token has no `exp` claim",
            () if self.expires_at() <= Some(now) => EXPIRED,
            () if millis(self.nbf.as_ref()) > Some(now + EARLY_MS) => {
                "the token is not valid yet (nbf)"
            }
            () if expected.issuer.is_some() && self.iss.is_none() => "the token has no `iss` claim",
            () if expected.audience.is_some() && self.aud.is_none() => {
                "the token has no `aud` claim"
            }
            () if expected.issuer.is_some_and(|it| self.iss.as_deref() != Some(it)) => {
                "the token's issuer is not auth.issuer"
            }
            () if expected.audience.is_some_and(|it| !is_for(it)) => {
                "the token's audience is not auth.audience"
            }
            () => return Ok(()),
        }))
    }

    pub(super) fn into_principal(self, digest: [u8; 16], scope_prefix: &str) -> Principal {
        let set = |names: Option<Vec<String>>| Some(names?.into_iter().map(Into::into).collect());
        let named = self
            .scope
            .iter()
            .chain(&self.scp)
            .flat_map(Several::items)
            .flat_map(|it| it.split_whitespace());
        let (expires_at, scopes) =
            (self.expires_at(), named.map(|it| it.strip_prefix(scope_prefix).unwrap_or(it)));
        let grant = Grant {
            // An identity provider adds scopes of its own.
            scopes: scopes.filter_map(Scope::named).collect(),
            runs: set(self.runs),
            trains: set(self.trains),
            tags: self.tags.unwrap_or_default(),
            repos: set(self.repos),
        };
        Principal {
            grant: Arc::new(grant),
            subject: self.sub.map(Into::into),
            expires_at,
            issued_at: millis(self.iat.as_ref()),
            jti: self.jti.map(Into::into),
            digest,
        }
    }
}

pub(super) struct Verifier {
    secret: Option<Key>,
    pub(super) jwks: Option<Jwks>,
    issuer: Option<String>,
    audience: Option<String>,
    scope_prefix: String,
}

impl Verifier {
    pub(super) fn new(options: &Options) -> Result<Self, SetupError> {
        let secret = options.secret.as_ref().map(|secret| {
            secret.check_length("auth.secret", LEAST_SECRET_BYTES)?;
            let key = DecodingKey::from_secret(secret.0.as_bytes());
            key.map(Key::Usual).map_err(|e| SetupError::setting("auth.secret", e))
        });
        Ok(Self {
            secret: secret.transpose()?,
            jwks: options
                .jwks_url
                .as_ref()
                .map(|url| Jwks::new("auth.jwks_url", &url.0))
                .transpose()?,
            issuer: options.issuer.clone(),
            audience: options.audience.clone(),
            scope_prefix: options.scope_prefix.clone(),
        })
    }

    pub(super) async fn verify(&self, text: &str) -> Result<Principal, Problem> {
        let token = Token::parse(text)
            .ok_or_else(|| unauthorized("the credential is neither a JWT nor a known API key"))?;
        // The algorithm picks where the key comes from, so a public key is never used as a secret.
        let is_trusted = match &self.jwks {
            _ if token.is_by_secret() => {
                self.secret.as_ref().is_some_and(|key| token.is_signed_by(key))
            }
            Some(jwks) => jwks.has_signed(&token).await?,
            None => false,
        };
        let claims =
            if is_trusted { Claims::of(&token)? } else { return Err(unauthorized(UNTRUSTED)) };
        // The secret itself says who made a token, and for whom where the audience is a provider's word.
        let is_own = token.is_by_secret();
        let issuer = self.issuer.as_deref().filter(|_| !is_own || claims.iss.is_some());
        let audience = self
            .audience
            .as_deref()
            .filter(|_| !is_own || self.jwks.is_none() || claims.aud.is_some());
        claims.check(Expected { issuer, audience })?;
        Ok(claims.into_principal(super::digest(text), &self.scope_prefix))
    }
}
