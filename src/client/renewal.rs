//! When to ask for the next token.

use std::time::Duration;

use base64::Engine;
use tokio::time::Instant;

use crate::event::Timestamp;

const LEAST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(86_400);

#[derive(serde::Deserialize)]
struct Life {
    exp: f64,
    iat: Option<f64>,
}

/// A time well before a JWT expires, or `None` for a token that does not say.
pub(super) fn due(token: &str) -> Option<Instant> {
    let claims = base64::engine::general_purpose::URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?);
    let Life { exp, iat } = serde_json::from_slice(&claims.ok()?).ok()?;
    // This machine's clock may be wrong either way; the token's whole life does not depend on it.
    let now = Timestamp::now().millis() as f64 / 1000.0;
    let estimates = iat.into_iter().chain([now]).map(|from| exp - from);
    let left = estimates.filter(|&seconds| seconds > 0.0).reduce(f64::min)?;
    let pause = Duration::try_from_secs_f64(left * 0.6).ok()?;
    Some(Instant::now() + pause.clamp(LEAST_PAUSE, LONGEST_PAUSE))
}
