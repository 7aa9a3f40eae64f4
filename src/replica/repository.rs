//! A repository, and the settings that its members share. The latest version of them wins whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Author, Signature, Version, path};
use crate::event::Text;

const MOST_MEMBERS: usize = 32;
const MOST_TEXT_BYTES: usize = 2048;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    #[default]
    Bidirectional,
    Receiver,
    Transmitter,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Priority {
    #[default]
    Standard,
    High,
    Urgent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Member {
    pub(crate) url: Text,
    pub(crate) mode: Mode,
    pub(crate) enabled: bool,
    /// The clock of the settings that added it. It tells a member that left from one added again.
    pub(crate) joined: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Settings {
    pub(crate) version: Version,
    /// Random. `None` for a local repository.
    pub(crate) federation: Option<i64>,
    pub(crate) description: String,
    pub(crate) priority: Priority,
    pub(crate) members: Vec<Member>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) quota_bytes: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) expire_after_seconds: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Repository {
    pub(crate) id: i64,
    pub(crate) key: Text,
    /// How the members know this one.
    pub(crate) url: Text,
    pub(crate) created_at: i64,
    pub(crate) settings: Settings,
    /// Once it is deleted: the `joined` that it had.
    pub(crate) left: Option<i64>,
}

/// A member's URL as it is stored: its hub's URL, and its repository's key.
pub(crate) fn split_url(url: &str) -> Option<(url::Url, &str)> {
    let (hub, key) =
        url.rsplit_once("/artifactory/").filter(|(_, key)| path::check_key(key).is_ok())?;
    let hub = url::Url::parse(hub).ok().filter(|hub| ["http", "https"].contains(&hub.scheme()))?;
    let is_bare = hub.username().is_empty()
        && hub.password().is_none()
        && hub.query().is_none()
        && hub.fragment().is_none();
    (is_bare && url.len() <= MOST_TEXT_BYTES / 4).then_some((hub, key))
}

pub(crate) fn member_url(hub: &url::Url, key: &str) -> Text {
    format!("{}/artifactory/{key}", hub.as_str().trim_end_matches('/')).into()
}

impl Settings {
    pub(crate) fn member(&self, url: &str) -> Option<&Member> {
        self.members.iter().find(|member| *member.url == *url)
    }

    pub(crate) fn are_enabled(&self, one: &str, other: &str) -> bool {
        [one, other].iter().all(|url| self.member(url).is_some_and(|member| member.enabled))
    }

    pub(crate) fn lets_files_go(&self, from: &str, to: &str) -> bool {
        let is_not = |url, mode| self.member(url).is_some_and(|member| member.mode != mode);
        self.are_enabled(from, to) && is_not(from, Mode::Receiver) && is_not(to, Mode::Transmitter)
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        if self.description.len() > MOST_TEXT_BYTES || self.members.len() > MOST_MEMBERS {
            return Err(format!(
                "`description` may have {MOST_TEXT_BYTES} bytes, and `members` {MOST_MEMBERS} entries"
            ));
        }
        for (index, Member { url, .. }) in self.members.iter().enumerate() {
            split_url(url).ok_or(
                "a member's `url` must be like https://HOST/artifactory/KEY, with no password",
            )?;
            if self.members[..index].iter().any(|earlier| earlier.url == *url) {
                return Err(format!("`members` names {url} twice"));
            }
        }
        Ok(())
    }
}

impl Repository {
    pub(crate) fn is_federated(&self) -> bool {
        self.settings.federation.is_some()
    }

    pub(crate) fn mode(&self) -> Mode {
        self.settings.member(&self.url).map(|own| own.mode).unwrap_or_default()
    }

    pub(crate) fn author(&self, at: i64, by: Option<&Text>) -> Author {
        Author {
            member: self.url.clone(),
            signature: Signature { at, by: by.cloned() },
            publishes: None,
        }
    }

    pub(crate) fn others(&self) -> impl Iterator<Item = &Member> {
        self.settings.members.iter().filter(|member| member.url != self.url)
    }

    /// Whether this member decides between a folder and a file that `maker` made: the maker does,
    /// unless it cannot hear of the folder, or cannot tell what it has decided.
    pub(crate) fn judges_for(&self, maker: &str) -> bool {
        *self.url == *maker
            || self
                .settings
                .member(maker)
                .is_none_or(|it| !it.enabled || it.mode != Mode::Bidirectional)
    }

    /// Takes another member's settings if they are newer. One that they leave out stands alone.
    pub(crate) fn adopt(&mut self, settings: &Settings) -> bool {
        if settings.version <= self.settings.version || self.left.is_some() {
            return false;
        }
        let before = std::mem::replace(&mut self.settings, settings.clone());
        if settings.member(&self.url).is_none() {
            let alone = |own| Member { mode: Mode::default(), enabled: true, ..own };
            self.settings.members =
                before.member(&self.url).cloned().map(alone).into_iter().collect();
        } else if settings.federation != before.federation {
            // Two federations have met, and neither knew all of the other's members.
            let unknown =
                before.members.into_iter().filter(|it| settings.member(&it.url).is_none());
            self.settings
                .members
                .extend(unknown.take(MOST_MEMBERS.saturating_sub(settings.members.len())));
            if self.settings != *settings {
                self.settings.version = settings.version.next(0, &self.url);
            }
        }
        true
    }

    /// The version is the least that is newer, so that it undoes nothing which an admin did since.
    pub(crate) fn drop_member(&mut self, url: &str) {
        self.settings.members.retain(|member| *member.url != *url);
        self.settings.version = self.settings.version.next(0, &self.url);
    }
}
