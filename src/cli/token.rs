//! `trackside token`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use jsonwebtoken::{EncodingKey, Header};

use crate::config::Sources;
use crate::event::Timestamp;
use crate::event::grant::Scope;
use crate::server::access::token::{Claims, LEAST_SECRET_BYTES, Several};
use crate::setting::parse_duration;

#[derive(clap::Args)]
pub(super) struct Flags {
    /// What the token allows: subscribe, cancel, publish, operate or admin. Repeat it, or list several
    #[arg(long, required = true, value_parser = scopes)]
    scope: Vec<String>,
    /// Narrow it to this run
    #[arg(long, value_name = "ID")]
    run: Vec<String>,
    /// Narrow it to this train's runs
    #[arg(long, value_name = "NAME")]
    train: Vec<String>,
    /// Narrow it to runs with this tag
    #[arg(long, value_name = "K=V", value_parser = super::flags::tag)]
    tag: Vec<(String, String)>,
    /// Narrow it to this repository
    #[arg(long, value_name = "KEY")]
    repo: Vec<String>,
    /// How long it lasts
    #[arg(long, default_value = "15m", value_parser = parse_duration)]
    ttl: Duration,
    /// Whom it is for. Limits and revocations go by this
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// The settings file that has auth.secret
    #[arg(long, value_name = "FILE", env = "TRACKSIDE_CONFIG")]
    config: Option<PathBuf>,
}

fn scopes(text: &str) -> Result<String, &'static str> {
    let names: Vec<_> = text.split([' ', ',']).filter(|name| !name.is_empty()).collect();
    let are_known = !names.is_empty() && names.iter().all(|name| Scope::named(name).is_some());
    are_known
        .then(|| names.join(" "))
        .ok_or("the scopes are subscribe, cancel, publish, operate and admin")
}

pub(super) fn token(flags: Flags) -> anyhow::Result<()> {
    let auth =
        Sources { file: flags.config, reads_environment: true, overrides: Vec::new() }.load()?.auth;
    let secret = auth
        .secret
        .context("auth.secret is not set; give --config FILE, or set TRACKSIDE_AUTH__SECRET")?;
    secret.check_length("auth.secret", LEAST_SECRET_BYTES)?;

    let now_ms = Timestamp::now().millis();
    let given = |names: Vec<String>| Some(names).filter(|names| !names.is_empty());
    let claims = Claims {
        scope: Some(Several::One(flags.scope.join(" "))),
        sub: flags.subject,
        exp: Some((now_ms.unsigned_abs() + flags.ttl.as_millis() as u64).div_ceil(1000).into()),
        iat: Some((now_ms / 1000).into()),
        jti: Some(uuid::Uuid::new_v4().simple().to_string()),
        iss: auth.issuer,
        aud: auth.audience.map(Several::One),
        runs: given(flags.run),
        trains: given(flags.train),
        repos: given(flags.repo),
        tags: (!flags.tag.is_empty()).then(|| flags.tag.into_iter().collect()),
        ..Claims::default()
    };
    let token = jsonwebtoken::encode(
        &Header::default(),
        &claims,
        &EncodingKey::from_secret(secret.0.as_bytes())?,
    )?;
    Ok(super::terminal::print(token)?)
}
