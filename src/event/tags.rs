//! The tags of a run. Nearly every event carries a few short ones, so they take one allocation.

use std::sync::Arc;

use compact_str::CompactString;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smallvec::SmallVec;

/// In the order of their keys, each of which is there once. They are written and stored as a map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tags(Arc<[(CompactString, CompactString)]>);

impl Tags {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.iter().find(|(own, _)| *own == key).map(|(_, value)| value)
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

/// Of a key that is given twice, the last value counts.
impl<Part: Into<CompactString>> FromIterator<(Part, Part)> for Tags {
    fn from_iter<Pairs: IntoIterator<Item = (Part, Part)>>(pairs: Pairs) -> Self {
        let mut pairs: SmallVec<[(CompactString, CompactString); 4]> =
            pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect();
        pairs.reverse();
        pairs.sort_by(|a, b| a.0.cmp(&b.0));
        pairs.dedup_by(|a, b| a.0 == b.0);
        Self(pairs[..].into())
    }
}

impl Serialize for Tags {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Tags {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TagsVisitor)
    }
}

struct TagsVisitor;

impl<'de> Visitor<'de> for TagsVisitor {
    type Value = Tags;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Tags, A::Error> {
        std::iter::from_fn(|| map.next_entry::<CompactString, CompactString>().transpose())
            .collect()
    }
}

#[cfg(all(test, feature = "record"))]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn they_are_read_written_and_stored_as_a_sorted_map_is() {
        let json = r#"{"user":"1","tenant":"a value that is too long to be inline","user":"é"}"#;
        let tags: Tags = serde_json::from_str(json).unwrap();
        let map: BTreeMap<String, String> = serde_json::from_str(json).unwrap();
        assert_eq!((tags.get("user"), tags.get("use"), tags.len()), (Some("é"), None, 2));
        assert_eq!(serde_json::to_string(&tags).unwrap(), serde_json::to_string(&map).unwrap());
        let stored = postcard::to_stdvec(&map).unwrap();
        assert_eq!(postcard::to_stdvec(&tags).unwrap(), stored);
        assert_eq!(postcard::from_bytes::<Tags>(&stored).unwrap(), tags);
    }
}
