//! Which items a search finds, and where they can be.

use std::cmp::Ordering;

use wildmatch::WildMatch;

use crate::replica::{Item, path};

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Field {
    Repo,
    /// The folder that an item is in, or `.` for the root.
    Path,
    Name,
    Type,
    ActualMd5,
    ActualSha1,
    Sha256,
    Size,
    Created,
    #[serde(alias = "updated")]
    Modified,
}

pub(super) struct Comparison {
    pub(super) text: String,
    pub(super) pattern: Option<WildMatch>,
    pub(super) is_negated: bool,
}

pub(super) enum Criterion {
    All(Vec<Criterion>),
    Any(Vec<Criterion>),
    Field(Field, Comparison),
    Property(WildMatch, Comparison),
}

impl Default for Criterion {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

impl Field {
    /// A field is a text or a number, and the other of the two is then empty.
    fn of<'a>(self, key: &'a str, item: &'a Item) -> (&'a str, i64) {
        let sums = item.content.file().map(|file| &file.checksums);
        match self {
            Self::Repo => (key, 0),
            Self::Path => (folder_of(&item.path), 0),
            Self::Name => (path::name(&item.path), 0),
            Self::Type => (if sums.is_some() { "file" } else { "folder" }, 0),
            Self::ActualMd5 => (sums.map_or("", |it| &it.md5), 0),
            Self::ActualSha1 => (sums.map_or("", |it| &it.sha1), 0),
            Self::Sha256 => (sums.map_or("", |it| &it.sha256), 0),
            Self::Size => ("", item.size().cast_signed()),
            Self::Created => ("", item.created.at),
            Self::Modified => ("", item.modified.at),
        }
    }

    pub(super) fn compare(self, one: (&str, &Item), other: (&str, &Item)) -> Ordering {
        self.of(one.0, one.1).cmp(&self.of(other.0, other.1))
    }
}

impl Comparison {
    fn is_like(&self, text: &str) -> bool {
        self.pattern.as_ref().map_or(self.text == text, |pattern| pattern.matches(text))
    }

    /// What every text that passes begins with.
    fn prefix(&self) -> &str {
        match self.pattern {
            _ if self.is_negated => "",
            Some(_) => self.text.split(['*', '?']).next().unwrap_or_default(),
            None => &self.text,
        }
    }
}

impl Criterion {
    pub(super) fn matches(&self, key: &str, item: &Item) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.matches(key, item)),
            Self::Any(parts) => parts.iter().any(|part| part.matches(key, item)),
            Self::Field(Field::Type, test) if test.text == "any" => !test.is_negated,
            Self::Field(field, test) => test.is_like(field.of(key, item).0) != test.is_negated,
            Self::Property(name, test) => {
                let named = item.properties.iter().filter(|(it, _)| name.matches(it));
                named.flat_map(|(_, values)| values).any(|it| test.is_like(it)) != test.is_negated
            }
        }
    }

    /// Whether any comparison is such a one.
    pub(super) fn has(&self, is_it: &impl Fn(Option<Field>, &Comparison) -> bool) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.has(is_it)),
            Self::Field(field, test) => is_it(Some(*field), test),
            Self::Property(_, test) => is_it(None, test),
        }
    }

    /// What the path of every match in this repository begins with, unless it can have none.
    pub(super) fn prefix(&self, key: &str) -> Option<&str> {
        match self {
            Self::All(parts) => {
                let prefixes =
                    parts.iter().map(|part| part.prefix(key)).collect::<Option<Vec<_>>>()?;
                Some(prefixes.into_iter().max_by_key(|prefix| prefix.len()).unwrap_or_default())
            }
            Self::Any(parts) => {
                parts.iter().filter_map(|part| part.prefix(key)).reduce(|one, other| {
                    let shared = one.chars().zip(other.chars()).take_while(|(a, b)| a == b);
                    &one[..shared.map(|(c, _)| c.len_utf8()).sum()]
                })
            }
            Self::Field(Field::Repo, test) => (test.is_like(key) != test.is_negated).then_some(""),
            Self::Field(Field::Path, test) if test.prefix() != "." => Some(test.prefix()),
            Self::Field(..) | Self::Property(..) => Some(""),
        }
    }
}
