//! What a receiver's answer means, and when to try again.

use std::time::Duration;

use reqwest::RequestBuilder;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};

use crate::client::http;
use crate::event::Timestamp;

const TIMEOUT: Duration = Duration::from_secs(15);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub(super) struct Refusal {
    /// `None` if there was no answer.
    status: Option<u16>,
    retry_after: Option<Duration>,
    pub(super) why: String,
}

pub(super) async fn send(request: RequestBuilder) -> Result<(), Refusal> {
    let sent = request.header(CONTENT_TYPE, "application/json").timeout(TIMEOUT).send().await;
    let unanswered =
        |error| Refusal { status: None, retry_after: None, why: http::describe(error) };
    let response = sent.map_err(unanswered)?;
    let status = response.status();
    let retry_after = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok());
    let retry_after = retry_after.and_then(|text| pause_in(text, Timestamp::now()));
    // Read so that the connection can be used again. It may echo a secret, so it is not kept.
    let _ = http::read_body(response, 64 << 10).await;
    let advice = if status.is_redirection() { ", and redirects are not followed" } else { "" };
    let why = format!("the receiver answered {status}{advice}");
    status.is_success().then_some(()).ok_or(Refusal {
        status: Some(status.as_u16()),
        retry_after,
        why,
    })
}

fn pause_in(retry_after: &str, now: Timestamp) -> Option<Duration> {
    let until = || Timestamp::from_http_date(retry_after).map(|at| at.millis_since(now) as u64);
    let millis = retry_after.trim().parse().ok().map(|seconds: u64| seconds.saturating_mul(1000));
    Some(Duration::from_millis(millis.or_else(until)?).min(LONGEST_RETRY_AFTER))
}

/// Since the receiver last accepted something.
#[derive(Default)]
pub(super) struct Retries {
    tries: u32,
    /// Answers that may be this one message's fault.
    objections: u32,
    set_aside: u32,
}

impl Retries {
    /// The pause before the next try, or `None` if the message is to be set aside. A receiver that
    /// objects to one message after another is more likely broken itself, and gets ever longer.
    pub(super) fn after(&mut self, refusal: &Refusal) -> Option<Duration> {
        let patience = match refusal.status {
            Some(400 | 409 | 413 | 415 | 422) => Some(3),
            Some(500) => Some(7),
            _ => None,
        };
        self.objections += u32::from(patience.is_some());
        if patience.is_some_and(|tries| self.objections >= tries << self.set_aside.min(16)) {
            *self = Self { set_aside: self.set_aside + 1, ..Self::default() };
            return None;
        }
        let pause = FIRST_PAUSE.saturating_mul(1 << self.tries.min(16)).min(LONGEST_PAUSE);
        self.tries = self.tries.saturating_add(1);
        Some(pause.max(refusal.retry_after.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tries_until_set_aside(retries: &mut Retries, status: Option<u16>) -> Option<usize> {
        let refusal = Refusal { status, retry_after: None, why: String::new() };
        (1..1000).find(|_| retries.after(&refusal).is_none())
    }

    #[test]
    fn only_an_objection_sets_a_message_aside_and_each_further_one_takes_longer() {
        for status in [None, Some(301), Some(401), Some(404), Some(429), Some(503)] {
            assert_eq!(tries_until_set_aside(&mut Retries::default(), status), None);
        }
        assert_eq!(tries_until_set_aside(&mut Retries::default(), Some(422)), Some(3));
        let mut retries = Retries::default();
        let tries = [(); 3].map(|()| tries_until_set_aside(&mut retries, Some(500)));
        assert_eq!(tries, [Some(7), Some(14), Some(28)]);
    }

    #[test]
    fn retry_after_is_seconds_or_a_date_and_an_hour_at_most() {
        let seconds = |text| pause_in(text, Timestamp::default()).map(|it| it.as_secs());
        assert_eq!(seconds("120"), Some(120));
        assert_eq!(seconds("Thu, 01 Jan 1970 00:00:30 GMT"), Some(30));
        assert_eq!(seconds("99999999999999999"), Some(3600));
        assert_eq!(seconds("soon"), None);
    }
}
