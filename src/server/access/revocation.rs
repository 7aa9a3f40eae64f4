//! Revoking credentials. The record holds the list, and every hub watches it.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;

use super::keys::Token;
use super::token::Claims;
use super::{digest, without_scheme};
use crate::event::Timestamp;
use crate::event::principal::Principal;
use crate::record::StoreError;
use crate::record::revocations::Revocations;
use crate::server::{App, Problem, Shared};

const POLL: Duration = Duration::from_millis(500);
/// Connections are looked over again after a change, for those that were just being let in.
const SWEEPS: u8 = 4;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(in crate::server) enum Revocation {
    /// A JWT or an API key.
    Token(String),
    /// The tokens with this `jti`.
    Jti(String),
    /// The subject's tokens that have been issued so far.
    Subject(String),
}

pub(super) fn covers(revoked: &Revocations, principal: &Principal) -> bool {
    let when = |kind: &str, name: Option<&str>| revoked.get(&[kind, ":", name?].concat());
    !revoked.is_empty()
        && (when("token", Some(&hex::encode(principal.digest))).is_some()
            || when("jti", principal.jti.as_deref()).is_some()
            || when("subject", principal.subject.as_deref())
                .is_some_and(|&at| principal.issued_at.is_none_or(|issued| issued <= at)))
}

pub(in crate::server) async fn revoke(
    State(app): Shared,
    body: Body,
) -> Result<StatusCode, Problem> {
    let checked = |key: &str, name: String| {
        app.core.options.reading.check_name(key, &name).map_err(Problem::bad_request)?;
        Ok::<_, Problem>(format!("{key}:{name}"))
    };
    // The parser's own message could quote the token.
    let revocation = app.bodies.json(body).await.map_err(|problem| match problem.status {
        400 => Problem::bad_request(
            "the body must be an object with one text: `token`, `jti` or `subject`",
        ),
        _ => problem,
    });
    match revocation? {
        Revocation::Token(token) => {
            let token = without_scheme(&token);
            let expiry = Token::parse(token).and_then(|it| it.claims::<Claims>()?.expires_at());
            app.revoke_token(digest(token), expiry).await?
        }
        Revocation::Jti(id) => app.revoke(&checked("jti", id)?, None).await?,
        Revocation::Subject(subject) => app.revoke(&checked("subject", subject)?, None).await?,
    }
    Ok(StatusCode::NO_CONTENT)
}

impl App {
    pub(super) async fn revoke_token(
        &self,
        digest: [u8; 16],
        expires_at: Option<i64>,
    ) -> Result<(), StoreError> {
        // A day more, for hubs whose clocks are behind the database's.
        let keep_until = expires_at.map(|at| at.saturating_add(86_400_000));
        self.revoke(&format!("token:{}", hex::encode(digest)), keep_until).await
    }

    async fn revoke(&self, name: &str, keep_until: Option<i64>) -> Result<(), StoreError> {
        self.core.store.revoke(name, Timestamp::now().millis(), keep_until).await?;
        self.load_revocations().await
    }

    pub(crate) async fn load_revocations(&self) -> Result<(), StoreError> {
        // One at a time, so that an older list cannot replace a newer one.
        let _turn = self.access.loading_revocations.lock().await;
        let revoked = self.core.store.revocations().await?;
        *self.access.revoked.write() = Arc::new(revoked);
        Ok(())
    }

    /// Keeps the revocations and the signing keys current.
    pub(crate) async fn watch_access(self: Arc<Self>) {
        let keys = async {
            if let Some(jwks) = self.access.verifier.as_ref().and_then(|it| it.jwks.as_ref()) {
                jwks.keep_fresh().await;
            }
        };
        tokio::join!(keys, self.watch_revocations());
    }

    async fn watch_revocations(&self) {
        let (mut known, mut sweeps) = (None, 0);
        loop {
            tokio::time::sleep(POLL).await;
            self.access.quotas.forget_idle_callers();
            if self.access.is_on()
                && let Ok(version) = self.core.store.revocations_version().await
                && version != known
                && self.load_revocations().await.is_ok()
            {
                (known, sweeps) = (version, SWEEPS);
            }
            if sweeps > 0 {
                sweeps -= 1;
                let revoked = self.access.revoked.read().clone();
                self.core.engine.close_revoked(move |principal| covers(&revoked, principal)).await;
            }
        }
    }
}
