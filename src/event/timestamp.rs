//! Instants as they are written in events.

use std::time::SystemTime;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timestamp(jiff::Timestamp);

impl Timestamp {
    /// Whole microseconds, which every reader (.NET's among them) can hold exactly.
    pub(crate) fn now() -> Self {
        Self::from_micros(jiff::Timestamp::now().as_microsecond())
    }

    pub(crate) fn from_micros(micros: i64) -> Self {
        Self(jiff::Timestamp::from_microsecond(micros).unwrap_or_default())
    }

    pub(crate) fn from_millis(millis: i64) -> Self {
        Self::from_micros(millis.saturating_mul(1000))
    }

    pub(crate) fn micros(self) -> i64 {
        self.0.as_microsecond()
    }

    pub(crate) fn millis(self) -> i64 {
        self.0.as_millisecond()
    }

    pub(crate) fn millis_since(self, earlier: Self) -> f64 {
        (self.micros() - earlier.micros()).max(0) as f64 / 1000.0
    }

    pub(crate) fn time_of_day(self) -> String {
        self.0.strftime("%H:%M:%SZ").to_string()
    }

    pub(crate) fn from_http_date(text: &str) -> Option<Self> {
        jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text.trim()).ok().map(Self)
    }

    /// The form that HTTP headers use.
    pub(crate) fn http_date(self) -> String {
        self.0.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string()
    }
}

impl std::fmt::Display for Timestamp {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl From<Timestamp> for SystemTime {
    fn from(at: Timestamp) -> Self {
        let since = at.0.as_duration();
        let time = match since.is_negative() {
            true => Self::UNIX_EPOCH.checked_sub(since.unsigned_abs()),
            false => Self::UNIX_EPOCH.checked_add(since.unsigned_abs()),
        };
        time.unwrap_or(Self::UNIX_EPOCH)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Timestamp;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an ISO 8601 time with its zone, such as \"2026-03-01T09:30:00Z\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Timestamp, E> {
                match text.trim().parse::<jiff::Timestamp>() {
                    // Browsers and .NET cannot read the years before that.
                    Ok(at) if at.as_second() >= -62_135_596_800 => Ok(Timestamp(at)),
                    _ => Err(E::invalid_value(de::Unexpected::Str(text), &self)),
                }
            }
        }

        deserializer.deserialize_str(Visitor)
    }
}

#[cfg(feature = "hub")]
impl schemars::JsonSchema for Timestamp {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "format": "date-time" })
    }
}
