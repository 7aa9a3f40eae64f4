//! How settings spell durations, sizes, lists and secrets.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

const CENTURY: Duration = Duration::from_secs(100 * 365 * 86_400);

pub(crate) fn parse_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text.trim()) {
        Ok(duration) if duration <= CENTURY => Ok(duration),
        _ => Err(format!("{text:?} is not a duration such as 250ms, 15s or 3d")),
    }
}

pub(crate) fn duration<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    parse_duration(&String::deserialize(from)?).map_err(Error::custom)
}

pub(crate) fn some_duration<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Duration>, D::Error> {
    duration(from).map(Some)
}

pub(crate) fn size<'de, D: Deserializer<'de>>(from: D) -> Result<usize, D::Error> {
    let text = String::deserialize(from)?;
    let size = text.trim().parse::<bytesize::ByteSize>().ok().filter(|size| size.0 < 1 << 60);
    let unreadable = || Error::custom(format!("{text:?} is not a size such as 64KiB or 1MiB"));
    size.map(|size| usize::try_from(size.0).unwrap_or(usize::MAX / 4)).ok_or_else(unreadable)
}

/// A list, which the environment can only give as one text with commas.
pub(crate) fn list<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of texts")]
    enum Spelling {
        Items(Vec<String>),
        Joined(String),
    }
    Ok(match Spelling::deserialize(from)? {
        Spelling::Items(items) => items,
        Spelling::Joined(text) => {
            text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(Into::into).collect()
        }
    })
}

/// Text that no log may show, and that therefore has no `Debug` or `Display`.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub(crate) struct Secret(pub(crate) String);

impl Secret {
    pub(crate) fn check_length(&self, key: &str, least: usize) -> Result<(), crate::SetupError> {
        let problem = format!("it must have at least {least} bytes; try `openssl rand -hex 32`");
        if self.0.len() < least { Err(crate::SetupError::setting(key, problem)) } else { Ok(()) }
    }
}
