//! JSON Web Tokens: their claims, and how they are checked.

use std::collections::BTreeMap;
use std::sync::Arc;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::{Deserialize, Serialize};

use super::jwks::Jwks;
use super::{Options, unauthorized};
use crate::SetupError;
use crate::event::Timestamp;
use crate::event::grant::{Grant, Scope};
use crate::event::pass::Pass;
use crate::server::Problem;

pub(super) const EXPIRED: &str = "the token has expired";
const UNTRUSTED: &str = "the token is not signed by a key that this hub trusts";
pub(crate) const LEAST_SECRET_BYTES: usize = 32;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Claims {
    pub(crate) scope: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sub: Option<String>,
    pub(crate) exp: Option<serde_json::Number>,
    pub(crate) iat: Option<serde_json::Number>,
    pub(crate) jti: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) iss: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", skip_deserializing)]
    pub(crate) aud: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) runs: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) trains: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) repos: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tags: Option<BTreeMap<String, String>>,
}

fn millis(seconds: Option<&serde_json::Number>) -> Option<i64> {
    Some((seconds?.as_f64()? * 1000.0) as i64)
}

impl Claims {
    pub(super) fn into_pass(self, digest: [u8; 16]) -> Pass {
        let set = |names: Option<Vec<String>>| Some(names?.into_iter().map(Into::into).collect());
        let grant = Grant {
            // An identity provider adds scopes of its own.
            scopes: self.scope.split_whitespace().filter_map(Scope::named).collect(),
            runs: set(self.runs),
            trains: set(self.trains),
            tags: self.tags.unwrap_or_default(),
            repos: set(self.repos),
        };
        Pass {
            grant: Arc::new(grant),
            subject: self.sub.map(Into::into),
            expires_at: millis(self.exp.as_ref()),
            issued_at: millis(self.iat.as_ref()),
            jti: self.jti.map(Into::into),
            digest,
        }
    }
}

pub(super) struct Verifier {
    secret: Option<DecodingKey>,
    pub(super) jwks: Option<Jwks>,
    issuer: Option<String>,
    audience: Option<String>,
}

impl Verifier {
    pub(super) fn new(options: &Options) -> Result<Self, SetupError> {
        let secret = options.secret.as_ref().map(|secret| {
            secret.check_length("auth.secret", LEAST_SECRET_BYTES)?;
            DecodingKey::from_secret(secret.0.as_bytes())
                .map_err(|e| SetupError::setting("auth.secret", e))
        });
        Ok(Self {
            secret: secret.transpose()?,
            jwks: options.jwks_url.as_ref().map(|url| Jwks::new(&url.0)).transpose()?,
            issuer: options.issuer.clone(),
            audience: options.audience.clone(),
        })
    }

    pub(super) async fn verify(&self, token: &str) -> Result<Claims, Problem> {
        let is_by_secret = || {
            jsonwebtoken::decode_header(token)
                .is_ok_and(|it| it.alg.family() == AlgorithmFamily::Hmac)
        };
        match (self.verify_by_known_keys(token).await, &self.jwks) {
            (Err(problem), Some(jwks))
                if problem.detail == UNTRUSTED
                    && !is_by_secret()
                    && jwks.fetch_if_rested().await =>
            {
                self.verify_by_known_keys(token).await
            }
            (verdict, _) => verdict,
        }
    }

    async fn verify_by_known_keys(&self, token: &str) -> Result<Claims, Problem> {
        let malformed = |_| unauthorized("the credential is neither a JWT nor a known API key");
        let header = jsonwebtoken::decode_header(token).map_err(malformed)?;
        let mut validation = Validation::new(header.alg);
        (validation.leeway, validation.validate_nbf) = (0, true);
        validation.validate_aud = self.audience.is_some();
        validation.iss = self.issuer.clone().map(|issuer| [issuer].into());
        validation.aud = self.audience.clone().map(|audience| [audience].into());
        validation.required_spec_claims.extend(self.issuer.as_ref().map(|_| "iss".into()));
        validation.required_spec_claims.extend(self.audience.as_ref().map(|_| "aud".into()));
        // The algorithm picks where the key comes from, so a public key is never used as a secret.
        let keys = match &self.jwks {
            _ if header.alg.family() == AlgorithmFamily::Hmac => {
                self.secret.iter().cloned().collect()
            }
            Some(jwks) => jwks.keys(header.kid.as_deref()).await?,
            None => Vec::new(),
        };
        let mut verdict = Err(ErrorKind::InvalidSignature);
        for key in keys.iter().filter(|key| key.family() == header.alg.family()) {
            verdict =
                jsonwebtoken::decode::<Claims>(token, key, &validation).map_err(|e| e.into_kind());
            if !matches!(verdict, Err(ErrorKind::InvalidSignature)) {
                break;
            }
        }
        let claims = verdict.map_err(|kind| unauthorized(explain(kind)))?.claims;
        // The library lets a token live through the second in which it expires.
        let is_live = millis(claims.exp.as_ref()).is_some_and(|at| at > Timestamp::now().millis());
        is_live.then_some(claims).ok_or_else(|| unauthorized(EXPIRED))
    }
}

fn explain(kind: ErrorKind) -> String {
    match kind {
        ErrorKind::ExpiredSignature => EXPIRED.into(),
        ErrorKind::ImmatureSignature => "the token is not valid yet (nbf)".into(),
        ErrorKind::InvalidIssuer => "the token's issuer is not auth.issuer".into(),
        ErrorKind::InvalidAudience => "the token's audience is not auth.audience".into(),
        ErrorKind::MissingRequiredClaim(claim) => format!("the token has no `{claim}` claim"),
        ErrorKind::Json(_) | ErrorKind::InvalidClaimFormat(_) => {
            "a claim of the token has the wrong type".into()
        }
        _ => UNTRUSTED.into(),
    }
}
