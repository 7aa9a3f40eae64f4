//! Users' JSON, kept as text so that numbers keep every digit and keys keep their order.

use std::sync::Arc;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// One valid JSON value on one line, which is what SSE and JSON Lines need.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(inline))]
#[serde(transparent)]
pub(crate) struct Json(Arc<RawValue>);

impl Json {
    pub(crate) fn of(value: &(impl Serialize + ?Sized)) -> serde_json::Result<Self> {
        to_raw_value(value).map(|raw| Self::compact(&raw))
    }

    pub(crate) fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text).map(Self::compact)
    }

    pub(crate) fn compact(raw: &RawValue) -> Self {
        let text = raw.get();
        let is_space = |(_, byte): &(usize, u8)| byte.is_ascii_whitespace();
        let mut spaces = structure(text).filter(is_space).peekable();
        if spaces.peek().is_none() {
            return Self(raw.to_owned().into());
        }
        let (mut compact, mut from) = (String::with_capacity(text.len()), 0);
        for (at, _) in spaces {
            compact.push_str(&text[from..at]);
            from = at + 1;
        }
        compact.push_str(&text[from..]);
        Self::known_valid(compact)
    }

    fn known_valid(text: String) -> Self {
        Self(RawValue::from_string(text).unwrap_or_default().into())
    }

    pub(crate) fn truncated(max_bytes: usize) -> Self {
        Self::known_valid(format!(r#"{{"_truncated":true,"_maxBytes":{max_bytes}}}"#))
    }

    pub(crate) fn shed() -> Self {
        Self::known_valid(r#"{"_truncated":true,"_shed":true}"#.into())
    }

    pub(crate) fn unserializable(why: &str) -> Self {
        Self::known_valid(serde_json::json!({ "_unserializable": true, "_error": why }).to_string())
    }

    pub(crate) fn get(&self) -> &str {
        self.0.get()
    }

    pub(crate) fn capped(self, max_bytes: usize) -> Self {
        if self.get().len() > max_bytes { Self::truncated(max_bytes) } else { self }
    }

    pub(crate) fn is_deeper_than(&self, levels: usize) -> bool {
        let mut depth = 0_usize;
        structure(self.get()).any(|(_, byte)| {
            match byte {
                b'[' | b'{' => depth += 1,
                b']' | b'}' => depth -= 1,
                _ => {}
            }
            depth > levels
        })
    }

    /// Hides the members that `is_secret` names, at any depth. Check the depth first.
    pub(crate) fn redacted(&self, is_secret: &impl Fn(&str) -> bool) -> serde_json::Result<Self> {
        let mut out = String::with_capacity(self.get().len());
        redact(self.get(), is_secret, &mut out)?;
        Ok(Self::known_valid(out))
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(Self::compact)
    }
}

/// The bytes of valid JSON that lie outside its strings, with their offsets.
fn structure(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (mut in_string, mut escaped) = (false, false);
    text.bytes().enumerate().filter(move |&(_, byte)| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            _ => return !in_string,
        }
        false
    })
}

fn redact(
    text: &str,
    is_secret: &impl Fn(&str) -> bool,
    out: &mut String,
) -> serde_json::Result<()> {
    let separate = |out: &mut String, index: usize| out.push_str(if index > 0 { "," } else { "" });
    match text.as_bytes().first() {
        Some(b'{') => {
            out.push('{');
            for (index, (key, value)) in members::<String>(text)?.into_iter().enumerate() {
                separate(out, index);
                out.push_str(&serde_json::to_string(&key)?);
                out.push(':');
                if is_secret(&key) {
                    out.push_str(r#"{"_redacted":true}"#);
                } else {
                    redact(value.get(), is_secret, out)?;
                }
            }
            out.push('}');
        }
        Some(b'[') => {
            out.push('[');
            for (index, item) in serde_json::from_str::<Vec<&RawValue>>(text)?.iter().enumerate() {
                separate(out, index);
                redact(item.get(), is_secret, out)?;
            }
            out.push(']');
        }
        _ => out.push_str(text),
    }
    Ok(())
}

/// An object's members in their order, with the values left as text.
pub(crate) fn members<'a, K: Deserialize<'a>>(
    text: &'a str,
) -> serde_json::Result<Vec<(K, &'a RawValue)>> {
    struct Members<K>(std::marker::PhantomData<K>);

    impl<'de, K: Deserialize<'de>> Visitor<'de> for Members<K> {
        type Value = Vec<(K, &'de RawValue)>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    serde_json::Deserializer::from_str(text).deserialize_map(Members(std::marker::PhantomData))
}
