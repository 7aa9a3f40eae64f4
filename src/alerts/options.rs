//! The settings under `alerts`.

use std::time::Duration;

use serde::Deserialize;

use super::rules::{FailingRule, Rules, Timing};
use crate::SetupError;
use crate::setting::{duration, some_duration};

#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Options {
    #[serde(deserialize_with = "duration")]
    settle: Duration,
    #[serde(deserialize_with = "duration")]
    catch_up: Duration,
    failures: u64,
    #[serde(deserialize_with = "some_duration")]
    span: Option<Duration>,
    share: Option<f64>,
    trains: Vec<TrainOptions>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a name")]
struct TrainOptions {
    name: String,
    failures: Option<u64>,
    #[serde(default, deserialize_with = "some_duration")]
    span: Option<Duration>,
    share: Option<f64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            settle: Duration::from_secs(600),
            catch_up: Duration::from_secs(15),
            failures: 1,
            span: None,
            share: None,
            trains: Vec::new(),
        }
    }
}

fn rule(
    table: &str,
    failures: u64,
    span: Option<Duration>,
    share: Option<f64>,
) -> Result<FailingRule, SetupError> {
    let (key, problem) = match (span, share) {
        _ if failures == 0 => ("failures", "it must be above 0"),
        (Some(span), _) if span < Duration::from_secs(1) => ("span", "it must be at least 1s"),
        (None, Some(_)) => ("share", "it needs a `span` too"),
        (_, Some(share)) if !(0.0..=1.0).contains(&share) => ("share", "it must be from 0 to 1"),
        _ => return Ok(FailingRule { failures, span, share: share.unwrap_or(0.0) }),
    };
    Err(SetupError::setting(&format!("{table}.{key}"), problem))
}

impl Options {
    pub(crate) fn rules(&self) -> Result<Rules, SetupError> {
        let of_train = |it: &TrainOptions| {
            let (failures, span) = (it.failures.unwrap_or(self.failures), it.span.or(self.span));
            let rule = rule("alerts.trains", failures, span, it.share.or(self.share))?;
            Ok((it.name.as_str().into(), rule))
        };
        let [settle, catch_up] = [self.settle, self.catch_up].map(|it| it.as_millis() as i64);
        Ok(Rules {
            timing: Timing { settle, catch_up },
            usual: rule("alerts", self.failures, self.span, self.share)?,
            by_train: self.trains.iter().map(of_train).collect::<Result<_, SetupError>>()?,
        })
    }
}
