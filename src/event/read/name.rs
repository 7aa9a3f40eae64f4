//! A text that nearly every message has. Serde would make a `Text` by way of a second allocation.

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

use crate::event::Text;

#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(inline, transparent))]
pub(super) struct Name(pub(super) Text);

impl From<Name> for Text {
    fn from(name: Name) -> Self {
        name.0
    }
}

impl<'de> Deserialize<'de> for Name {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(NameVisitor)
    }
}

struct NameVisitor;

impl Visitor<'_> for NameVisitor {
    type Value = Name;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Name, E> {
        Ok(Name(text.into()))
    }
}
