//! The part of an event that is about a repository.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Text;

/// The property that names the run to which a file is attached.
pub(crate) const ATTACHED_TO: &str = "trackside.run";

pub(crate) type Properties = BTreeMap<String, Vec<String>>;

/// A file's digests, in lower-case hex.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
pub(crate) struct Checksums {
    pub(crate) sha1: String,
    pub(crate) md5: String,
    pub(crate) sha256: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ArtifactChange {
    pub(crate) repo: Text,
    pub(crate) path: Option<Text>,
    pub(crate) checksums: Option<Checksums>,
    pub(crate) size: Option<u64>,
    pub(crate) properties: Option<Properties>,
}

impl ArtifactChange {
    pub(super) fn weight(&self) -> usize {
        let properties = self.properties.iter().flatten();
        let lengths = properties.flat_map(|(key, values)| values.iter().chain([key]));
        512 + self.path.as_deref().map_or(0, str::len) + lengths.map(String::len).sum::<usize>()
    }
}
