//! The state of one path. Members store it and send it as this JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::event::{Checksums, Properties, Text};

const MOST_PROPERTY_BYTES: usize = 64 << 10;
const MOST_KEY_BYTES: usize = 255;
/// Artifactory's own rule.
const NOT_IN_KEYS: &str = " )(}{][*+^$/\\~`!@#%&<>;=,±§|";

/// A reading of a hybrid logical clock, in microseconds, and the URL of the member that made it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Version {
    pub(crate) clock: i64,
    pub(crate) member: Text,
}

impl Version {
    /// Each path is its own clock, so a wrong time spoils only what was written under it.
    pub(crate) fn next(&self, now_ms: i64, member: &Text) -> Self {
        Self {
            clock: self.clock.saturating_add(1).max(now_ms.saturating_mul(1000)),
            member: member.clone(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Content {
    File(File),
    Folder,
    #[default]
    Deleted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct File {
    pub(crate) checksums: Checksums,
    pub(crate) size: u64,
}

impl Content {
    pub(crate) fn file(&self) -> Option<&File> {
        if let Self::File(file) = self { Some(file) } else { None }
    }

    /// Decides between equal versions, where a tombstone wins.
    pub(crate) fn mark(&self) -> &str {
        match self {
            Self::File(file) => &file.checksums.sha256,
            Self::Folder => "folder",
            Self::Deleted => "~",
        }
    }
}

/// Who did something, and when, in milliseconds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub(crate) at: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) by: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Item {
    pub(crate) path: Text,
    pub(crate) content: Content,
    pub(crate) version: Version,
    /// For each member, the latest of its versions that this one was written over.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) follows: BTreeMap<Text, i64>,
    pub(crate) created: Signature,
    pub(crate) modified: Signature,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) properties: Properties,
    pub(crate) properties_version: Version,
    /// The folder that this version was published with. Such items travel together.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) published: Option<Text>,
}

/// As much of an item as a Full Sync compares.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    pub(crate) path: Text,
    version: Version,
    mark: String,
    properties_version: Version,
    properties_mark: String,
}

impl Summary {
    pub(super) fn is_tombstone(&self) -> bool {
        self.mark == Content::Deleted.mark()
    }

    pub(crate) fn has_newer_content_than(&self, other: &Self) -> bool {
        (&self.version, &self.mark) > (&other.version, &other.mark)
    }

    pub(crate) fn has_newer_properties_than(&self, other: &Self) -> bool {
        (&self.properties_version, &self.properties_mark)
            > (&other.properties_version, &other.properties_mark)
    }

    pub(crate) fn has_news_for(&self, other: &Self) -> bool {
        self.has_newer_content_than(other) || self.has_newer_properties_than(other)
    }
}

impl Item {
    pub(crate) fn is_live(&self) -> bool {
        self.content != Content::Deleted
    }

    pub(crate) fn size(&self) -> u64 {
        self.content.file().map_or(0, |file| file.size)
    }

    pub(crate) fn summary(&self) -> Summary {
        use sha2::Digest;
        let digest =
            || sha2::Sha256::digest(serde_json::to_vec(&self.properties).unwrap_or_default());
        Summary {
            path: self.path.clone(),
            version: self.version.clone(),
            mark: self.content.mark().into(),
            properties_version: self.properties_version.clone(),
            properties_mark: if self.properties.is_empty() {
                String::new()
            } else {
                hex::encode(&digest()[..8])
            },
        }
    }

    /// Whether whoever wrote this had seen that version.
    pub(super) fn is_written_over(&self, other: &Version) -> bool {
        self.version.member == other.member
            || self.follows.get(&other.member).is_some_and(|&seen| seen >= other.clock)
    }

    /// What a member must not take on trust from another.
    pub(crate) fn check(&self) -> Result<(), String> {
        super::path::check(&self.path)?;
        check_properties(&self.properties)?;
        if self.published.as_ref().is_some_and(|it| super::path::within(&self.path, it).is_none()) {
            return Err("it is not in the folder that it was published with".into());
        }
        let is_hex = |text: &str, length| {
            text.len() == length && text.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f'))
        };
        let is_sound = |Checksums { sha1, md5, sha256 }: &Checksums| {
            is_hex(sha1, 40) && is_hex(md5, 32) && is_hex(sha256, 64)
        };
        let is_sound = self.content.file().is_none_or(|file| is_sound(&file.checksums));
        is_sound.then_some(()).ok_or("its checksums are not in lower-case hex".into())
    }
}

pub(crate) fn check_properties(properties: &Properties) -> Result<(), String> {
    let texts = properties.iter().flat_map(|(key, values)| values.iter().chain([key]));
    if texts.clone().map(|text| text.len() + 4).sum::<usize>() > MOST_PROPERTY_BYTES {
        return Err(format!("the properties of one path may have {MOST_PROPERTY_BYTES} bytes"));
    }
    if texts.clone().any(|text| text.contains('\0')) {
        return Err("a property holds a NUL character".into());
    }
    let is_bad = |key: &&String| {
        key.is_empty()
            || key.len() > MOST_KEY_BYTES
            || key.contains(|c: char| c.is_control() || NOT_IN_KEYS.contains(c))
    };
    match properties.keys().find(is_bad) {
        Some(key) => Err(format!(
            "a property's name has 1 to {MOST_KEY_BYTES} bytes, and none of \"{NOT_IN_KEYS}\"; {key:?} does not"
        )),
        None => Ok(()),
    }
}
