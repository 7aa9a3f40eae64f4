//! `/auth/`: signing in at a provider, and the cookie that then stands for a token. The cookie is
//! signed with a key that the record keeps, so every hub of that record takes it.

use std::sync::OnceLock;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use jsonwebtoken::{DecodingKey, EncodingKey, Header};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::keys::{Key, Token};
use super::oidc::{Flow, Provider};
use super::token::{Claims, Expected};
use super::{digest, site};
use crate::event::Timestamp;
use crate::event::principal::Principal;
use crate::server::query::Query;
use crate::server::{App, Problem, Shared};

const SESSION: &str = "trackside_session";
/// Followed by part of the flow's state, so that two tabs can sign in at once.
const FLOW: &str = "trackside_sign_in_";
const USUAL_SESSION: Duration = Duration::from_secs(12 * 3600);
const FLOW_TIME: Duration = Duration::from_secs(900);
const MOST_NEXT_BYTES: usize = 2000;

pub(super) struct SignIn {
    pub(super) provider: Provider,
    pub(super) key: OnceLock<String>,
}

#[derive(Serialize, Deserialize)]
struct Departure {
    flow: Flow,
    /// The fragment of the page to come back to.
    next: String,
    until: i64,
}

fn cookies<'a>(headers: &'a HeaderMap, name: &str) -> impl Iterator<Item = &'a str> {
    let pairs = headers
        .get_all(COOKIE)
        .into_iter()
        .flat_map(|it| it.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(move |pair| {
        str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('=')
    })
}

fn flow_cookie(state: &str) -> String {
    FLOW.chars().chain(state.chars().filter(char::is_ascii_alphanumeric).take(8)).collect()
}

impl SignIn {
    /// Each purpose has a key of its own, so that no cookie can stand for another.
    fn secret(&self, purpose: &str) -> Option<Vec<u8>> {
        Some([self.key.get()?, purpose].concat().into_bytes())
    }

    fn seal(&self, purpose: &str, content: &impl Serialize) -> Result<String, String> {
        let key = self.secret(purpose).and_then(|secret| EncodingKey::from_secret(&secret).ok());
        let sealed =
            key.and_then(|key| jsonwebtoken::encode(&Header::default(), content, &key).ok());
        sealed.ok_or("the cookie cannot be signed".into())
    }

    fn open<T: DeserializeOwned>(&self, purpose: &str, cookie: &str) -> Option<T> {
        let key = Key::Usual(DecodingKey::from_secret(&self.secret(purpose)?).ok()?);
        Token::parse(cookie).filter(|token| token.is_signed_by(&key))?.claims()
    }
}

impl App {
    /// The session of a request that one of the hub's own pages has made.
    pub(in crate::server) fn cookie_session(&self, headers: &HeaderMap) -> Option<Principal> {
        let sign_in = self.access.sign_in.as_ref()?;
        let mut sessions = cookies(headers, SESSION)
            .filter(|_| site::is_from_own_page(headers, &self.options.public_url));
        sessions.find_map(|cookie| {
            let claims: Claims = sign_in.open(SESSION, cookie)?;
            claims
                .check(Expected::default())
                .ok()
                .map(|()| claims.into_principal(digest(cookie), ""))
        })
    }

    fn sign_in(&self) -> Result<&SignIn, Problem> {
        self.access
            .sign_in
            .as_ref()
            .ok_or_else(|| Problem::not_found("this hub has no auth.oidc settings"))
    }

    fn cookie(&self, name: &str, value: &str, life: Duration) -> (axum::http::HeaderName, String) {
        let url = &self.options.public_url;
        let secure = if url.scheme() == "https" { "; Secure" } else { "" };
        let (path, seconds) = (url.path().replace(';', "%3B"), life.as_secs());
        (
            SET_COOKIE,
            format!(
                "{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
            ),
        )
    }

    /// Back to the dashboard, which says why.
    fn turn_back(&self, headers: &HeaderMap, why: &str, next: &str) -> Response {
        tracing::info!(?why, "a sign-in has failed");
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("sign_in_error", why)
            .finish();
        Redirect::to(&format!("{}/?{query}{next}", self.options.origin(headers))).into_response()
    }
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct SignInMethods {
    /// Whether `/auth/login` leads to a provider.
    oidc: bool,
}

pub(in crate::server) async fn methods(State(app): Shared) -> Json<SignInMethods> {
    Json(SignInMethods { oidc: app.access.sign_in.is_some() })
}

pub(in crate::server) async fn login(
    State(app): Shared,
    query: Query,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let sign_in = app.sign_in()?;
    let next = query
        .last("next")
        .filter(|it| it.starts_with('#') && it.len() <= MOST_NEXT_BYTES)
        .unwrap_or_default();
    let next = percent_encoding::utf8_percent_encode(next, percent_encoding::CONTROLS).to_string();
    let depart = async {
        let (url, flow) = sign_in
            .provider
            .begin(format!("{}/auth/callback", app.options.origin(&headers)))
            .await?;
        let (name, until) =
            (flow_cookie(&flow.state), Timestamp::now().millis() + FLOW_TIME.as_millis() as i64);
        let next = next.clone();
        let cookie =
            app.cookie(&name, &sign_in.seal(FLOW, &Departure { flow, next, until })?, FLOW_TIME);
        Ok(([cookie], [(CACHE_CONTROL, "no-store")], Redirect::to(url.as_str())).into_response())
    };
    Ok(depart.await.unwrap_or_else(|why: String| app.turn_back(&headers, &why, &next)))
}

pub(in crate::server) async fn callback(
    State(app): Shared,
    query: Query,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (sign_in, state) = (app.sign_in()?, query.last("state").unwrap_or_default());
    let (name, now) = (flow_cookie(state), Timestamp::now().millis());
    let departure =
        cookies(&headers, &name).find_map(|cookie| sign_in.open::<Departure>(FLOW, cookie));
    let next = departure.as_ref().map(|it| it.next.clone()).unwrap_or_default();
    let arrive = async {
        let departure = departure.filter(|it| it.flow.state == state && it.until > now);
        let Departure { flow, .. } =
            departure.ok_or("this sign-in was not begun in this browser, or took too long")?;
        let refused =
            || format!("the provider refused: {:.100}", query.last("error").unwrap_or("no reason"));
        let role = sign_in.provider.finish(flow, query.last("code").ok_or_else(refused)?).await?;
        let (life, now) =
            (sign_in.provider.options.session.unwrap_or(USUAL_SESSION), Timestamp::now().millis());
        let seconds = |millis: i64| serde_json::Number::from_f64(millis as f64 / 1000.0);
        let (iat, exp) = (seconds(now), seconds(now + life.as_millis() as i64));
        let session = sign_in.seal(
            SESSION,
            &Claims { iat, exp, jti: Some(crate::event::random_id().to_string()), ..role },
        )?;
        let page = Redirect::to(&format!("{}/{next}", app.options.origin(&headers)));
        Ok(([app.cookie(SESSION, &session, life)], page).into_response())
    };
    let response = arrive.await.unwrap_or_else(|why: String| app.turn_back(&headers, &why, &next));
    Ok((
        AppendHeaders([app.cookie(&name, "", Duration::ZERO)]),
        [(CACHE_CONTROL, "no-store")],
        response,
    )
        .into_response())
}

pub(in crate::server) async fn logout(
    State(app): Shared,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    if !site::is_from_own_page(&headers, &app.options.public_url) {
        return Err(Problem::forbidden("only the hub's own pages can sign out"));
    }
    if let Some(session) = app.cookie_session(&headers) {
        app.revoke_token(session.digest, session.expires_at).await?;
    }
    Ok((StatusCode::NO_CONTENT, [app.cookie(SESSION, "", Duration::ZERO)]).into_response())
}
