//! An OpenID Connect provider: its settings, its code flow, and the role that it gives a person.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
    BasicTokenType,
};
use oauth2::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet,
    EndpointSet, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError,
    StandardRevocableToken, StandardTokenResponse, TokenResponse, TokenUrl,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::jwks::Jwks;
use super::keys::Token;
use super::token::{Claims, Expected, Several};
use crate::SetupError;
use crate::client::http;
use crate::setting::{self, Secret};

const REDISCOVERY: Duration = Duration::from_secs(3600);
const TIMEOUT: Duration = Duration::from_secs(10);

/// The settings under `auth.oidc`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Options {
    issuer: String,
    client_id: String,
    client_secret: Option<Secret>,
    groups_claim: Option<String>,
    #[serde(default, deserialize_with = "setting::list")]
    scopes: Vec<String>,
    #[serde(default, deserialize_with = "setting::some_duration")]
    pub(super) session: Option<Duration>,
    #[serde(default)]
    roles: Vec<Role>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with group and scope")]
struct Role {
    group: String,
    scope: String,
    runs: Option<Vec<String>>,
    trains: Option<Vec<String>>,
    repos: Option<Vec<String>>,
    tags: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct IdToken {
    id_token: String,
}

impl oauth2::ExtraTokenFields for IdToken {}

type Client<Endpoint = EndpointSet> = oauth2::Client<
    BasicErrorResponse,
    StandardTokenResponse<IdToken, BasicTokenType>,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    Endpoint,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    Endpoint,
>;

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    authorization_endpoint: AuthUrl,
    token_endpoint: TokenUrl,
    jwks_uri: String,
    userinfo_endpoint: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

struct Discovered {
    at: Instant,
    issuer: String,
    client: Client,
    keys: Jwks,
    userinfo: Option<String>,
}

/// What the browser keeps while it is at the provider.
#[derive(Serialize, Deserialize)]
pub(super) struct Flow {
    pub(super) state: String,
    nonce: String,
    verifier: String,
    redirect: RedirectUrl,
}

pub(super) struct Provider {
    pub(super) options: Options,
    http: reqwest::Client,
    discovered: parking_lot::Mutex<Option<Arc<Discovered>>>,
}

impl Provider {
    pub(super) fn new(options: &Options) -> Result<Self, SetupError> {
        http::parse_url("auth.oidc.issuer", &options.issuer)?;
        if options.roles.is_empty() {
            return Err(SetupError::setting("auth.oidc.roles", "with none, nobody could sign in"));
        }
        options
            .roles
            .iter()
            .try_for_each(|role| super::check_scope("auth.oidc.roles.scope", &role.scope))?;
        Ok(Self { options: options.clone(), http: http::client()?, discovered: Default::default() })
    }

    async fn discover(&self) -> Result<Arc<Discovered>, String> {
        if let Some(known) =
            self.discovered.lock().clone().filter(|it| it.at.elapsed() < REDISCOVERY)
        {
            return Ok(known);
        }
        let Options { issuer, client_id, client_secret, .. } = &self.options;
        let issuer = issuer.trim().trim_end_matches('/');
        let request = self.http.get(format!("{issuer}/.well-known/openid-configuration"));
        let metadata: Metadata = http::fetch_json(request, "a provider's description")
            .await
            .map_err(|why| format!("cannot use auth.oidc.issuer: {why}"))?;
        if metadata.issuer.trim_end_matches('/') != issuer {
            return Err(format!(
                "auth.oidc.issuer must be {:?}, as the provider names itself",
                metadata.issuer
            ));
        }
        let takes_basic = metadata
            .token_endpoint_auth_methods_supported
            .is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        let client = Client::<EndpointNotSet>::new(ClientId::new(client_id.clone()))
            .set_auth_uri(metadata.authorization_endpoint)
            .set_token_uri(metadata.token_endpoint)
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody });
        let discovered = Arc::new(Discovered {
            at: Instant::now(),
            issuer: metadata.issuer,
            client: client_secret.iter().fold(client, |client, it| {
                client.set_client_secret(ClientSecret::new(it.0.clone()))
            }),
            keys: Jwks::new("the provider's jwks_uri", &metadata.jwks_uri)
                .map_err(|error| error.to_string())?,
            userinfo: metadata.userinfo_endpoint,
        });
        Ok(self.discovered.lock().insert(discovered).clone())
    }

    /// How many keys the provider has.
    #[cfg(feature = "cli")]
    pub(super) async fn probe(&self) -> Result<usize, String> {
        self.discover().await?.keys.fetch().await
    }

    /// Where to send the browser.
    pub(super) async fn begin(&self, callback: String) -> Result<(url::Url, Flow), String> {
        let redirect = RedirectUrl::new(callback).map_err(|error| error.to_string())?;
        let client = self.discover().await?.client.clone().set_redirect_uri(redirect.clone());
        let ((challenge, verifier), nonce) =
            (PkceCodeChallenge::new_random_sha256(), CsrfToken::new_random().into_secret());
        let mut scopes: indexmap::IndexSet<_> =
            ["openid"].into_iter().chain(self.options.scopes.iter().map(String::as_str)).collect();
        scopes.extend(["profile", "email"].into_iter().filter(|_| self.options.scopes.is_empty()));
        let (url, state) = client
            .authorize_url(CsrfToken::new_random)
            .add_scopes(scopes.into_iter().map(|it| oauth2::Scope::new(it.into())))
            .add_extra_param("nonce", &nonce)
            .set_pkce_challenge(challenge)
            .url();
        Ok((
            url,
            Flow { state: state.into_secret(), nonce, verifier: verifier.into_secret(), redirect },
        ))
    }

    /// The person's subject, scope and narrowings.
    pub(super) async fn finish(&self, flow: Flow, code: &str) -> Result<Claims, String> {
        let provider = self.discover().await?;
        let (client, http) =
            (provider.client.clone().set_redirect_uri(flow.redirect), Exchange(self.http.clone()));
        let exchange = client
            .exchange_code(AuthorizationCode::new(code.into()))
            .set_pkce_verifier(PkceCodeVerifier::new(flow.verifier));
        let tokens = exchange.request_async(&http).await.map_err(|error| match error {
            RequestTokenError::ServerResponse(refusal) => {
                format!("the provider refused the hub: {}", refusal.error())
            }
            RequestTokenError::Request(why) => format!("the provider cannot be reached: {why}"),
            _ => "the provider's answer has no ID token".into(),
        })?;
        let token = Token::parse(&tokens.extra_fields().id_token).filter(|it| !it.is_by_secret());
        let token = token.ok_or("the ID token is not a JWT that is signed with a public key")?;
        if !provider.keys.has_signed(&token).await.map_err(|problem| problem.detail)? {
            return Err("the ID token is not signed by the provider".into());
        }
        let mut person: Value = token.claims().unwrap_or_default();
        // Other claims of an ID token may have a narrowing's name, and any shape.
        let standard =
            ["sub", "exp", "nbf", "iss", "aud"].into_iter().map(|it| (it, person[it].clone()));
        let claims: Claims = serde_json::from_value(standard.collect())
            .map_err(|_| "a claim of the ID token has the wrong type")?;
        let expected =
            Expected { issuer: Some(&provider.issuer), audience: Some(&self.options.client_id) };
        claims
            .check(expected)
            .map_err(|problem| format!("the ID token cannot be used: {}", problem.detail))?;
        if person["nonce"] != flow.nonce || claims.sub.is_none() {
            return Err("the ID token is not of this sign-in".into());
        }
        if let Some(url) = provider.userinfo.as_ref().filter(|_| self.groups(&person).is_none()) {
            let request = self.http.get(url).bearer_auth(tokens.access_token().secret());
            let more: Value = http::fetch_json(request, "JSON")
                .await
                .map_err(|why| format!("cannot learn your groups: {why}"))?;
            person = if more["sub"] == person["sub"] { more } else { person };
        }
        let groups = self.groups(&person);
        let role = self
            .options
            .roles
            .iter()
            .find(|role| groups.iter().any(|it| it.items().contains(&role.group)));
        let Role { scope, runs, trains, repos, tags, .. } =
            role.ok_or("none of your groups has a role on this hub")?.clone();
        Ok(Claims {
            scope: Some(Several::One(scope)),
            sub: claims.sub,
            runs,
            trains,
            repos,
            tags,
            ..Claims::default()
        })
    }

    /// A claim's own name may have dots, as Auth0's do.
    fn groups(&self, person: &Value) -> Option<Several> {
        let name = self.options.groups_claim.as_deref().unwrap_or("groups");
        let nested = || name.split('.').try_fold(person, |value, part| value.get(part));
        Several::deserialize(person.get(name).or_else(nested)?).ok()
    }
}

/// The library's own HTTP client is of another version than ours.
struct Exchange(reqwest::Client);

impl<'a> oauth2::AsyncHttpClient<'a> for Exchange {
    type Error = std::io::Error;
    type Future = futures_util::future::BoxFuture<'a, std::io::Result<oauth2::HttpResponse>>;

    fn call(&'a self, request: oauth2::HttpRequest) -> Self::Future {
        Box::pin(async move {
            let (parts, body) = request.into_parts();
            let request = self
                .0
                .post(parts.uri.to_string())
                .headers(parts.headers)
                .body(body)
                .timeout(TIMEOUT);
            let response = request
                .send()
                .await
                .map_err(|error| std::io::Error::other(http::describe(error)))?;
            let (status, headers) = (response.status(), response.headers().clone());
            let mut answer = oauth2::HttpResponse::new(
                http::read_body(response, 1 << 20).await.map_err(std::io::Error::other)?,
            );
            (*answer.status_mut(), *answer.headers_mut()) = (status, headers);
            Ok(answer)
        })
    }
}
