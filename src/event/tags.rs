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
        let found = self.0.binary_search_by(|(own, _)| own.as_str().cmp(key));
        found.ok().map(|index| self.0[index].1.as_str())
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }
}

/// Of a key that is given twice, the last value counts.
impl<Part: Into<CompactString>> FromIterator<(Part, Part)> for Tags {
    fn from_iter<Pairs: IntoIterator<Item = (Part, Part)>>(pairs: Pairs) -> Self {
        let mut kept = FewPairs::new();
        for (key, value) in pairs {
            // So that one key, given a million times, takes no more room than once.
            if kept.len() == kept.capacity() {
                sort_and_merge(&mut kept);
                kept.reserve(kept.len());
            }
            kept.push((key.into(), value.into()));
        }
        sort_and_merge(&mut kept);
        Self(kept[..].into())
    }
}

type FewPairs = SmallVec<[(CompactString, CompactString); 4]>;

fn sort_and_merge(pairs: &mut FewPairs) {
    pairs.reverse();
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    pairs.dedup_by(|a, b| a.0 == b.0);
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

    #[test]
    fn the_last_value_of_a_key_counts_however_many_there_are() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in 0..200 {
            let pairs: Vec<_> =
                (0..count).map(|n| (rng.u8(..40).to_string(), n.to_string())).collect();
            let (tags, mut map) = (Tags::from_iter(pairs.clone()), BTreeMap::new());
            map.extend(pairs);
            assert!(tags.iter().eq(map.iter().map(|(key, value)| (&**key, &**value))));
            assert!(map.iter().all(|(key, value)| tags.get(key) == Some(value)));
        }
    }
}
