//! What may be kept of a run's input and output. Applied once, before anything is stored or sent.

use std::collections::HashSet;

use serde::Serialize;

use crate::event::Json;
use crate::event::read::ReadLimits;

#[derive(Clone, Debug)]
pub(crate) struct OutputRules {
    pub(crate) excluded_trains: HashSet<String>,
    /// In lower case: a secret is no less one for being spelt `Password`.
    pub(crate) redacted_fields: HashSet<String>,
    pub(crate) max_bytes: usize,
}

impl Default for OutputRules {
    fn default() -> Self {
        Self {
            excluded_trains: HashSet::new(),
            redacted_fields: HashSet::new(),
            max_bytes: ReadLimits::DEFAULT.output,
        }
    }
}

impl OutputRules {
    pub(crate) fn apply(&self, train: &str, value: &(impl Serialize + ?Sized)) -> Option<Json> {
        if self.excluded_trains.contains(train) {
            return None;
        }
        // The error's text is left out, since it may quote a field that is to be redacted.
        let unserializable = |_| Json::unserializable(std::any::type_name_of_val(value));
        let json = Json::of(value).and_then(|json| self.restrict(json));
        Some(json.unwrap_or_else(unserializable)).filter(|json| json.get() != "null")
    }

    fn restrict(&self, json: Json) -> serde_json::Result<Json> {
        if json.is_deeper_than(ReadLimits::DEFAULT.nesting) {
            return Ok(Json::unserializable("nested too deeply"));
        }
        let json = match self.redacted_fields.is_empty() {
            true => json,
            false => json.redacted(&|key| self.redacted_fields.contains(&key.to_lowercase()))?,
        };
        Ok(json.capped(self.max_bytes))
    }
}
