//! The part of Artifactory's query language that JFrog's CLI sends:
//! `items.find(CRITERIA).include(…).sort(…).offset(N).limit(N)`.

use serde::Deserialize;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use wildmatch::WildMatch;

use super::criteria::{Comparison, Criterion, Field};

#[derive(Default)]
pub(crate) struct Search {
    pub(super) criterion: Criterion,
    pub(super) order: Vec<Field>,
    pub(super) is_descending: bool,
    pub(crate) offset: usize,
    pub(crate) limit: Option<usize>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Json {
    Text(String),
    List(Vec<Json>),
    Object(Members),
    Other(IgnoredAny),
}

/// AQL repeats keys, and each counts.
struct Members(Vec<(String, Json)>);

impl<'de> Deserialize<'de> for Members {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Pairs;
        impl<'de> Visitor<'de> for Pairs {
            type Value = Members;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Members, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose())
                    .collect::<Result<_, _>>()
                    .map(Members)
            }
        }
        from.deserialize_map(Pairs)
    }
}

fn unserved(what: &str, name: &str) -> String {
    format!("the AQL {what} {name:?} is not served")
}

fn malformed(what: impl std::fmt::Display) -> String {
    format!("the AQL cannot be read: {what}")
}

/// Splits `name(arguments)rest`. Brackets in quoted texts do not count.
fn call(text: &str) -> Result<(&str, &str, &str), String> {
    let (name, rest) = text.split_once('(').ok_or_else(|| malformed("write items.find({…})"))?;
    let (mut is_quoted, mut is_escaped) = (false, false);
    let end = rest.find(|c: char| {
        let is_free = !std::mem::take(&mut is_escaped);
        is_escaped = is_free && c == '\\';
        is_quoted ^= is_free && c == '"';
        c == ')' && !is_quoted
    });
    let end = end.ok_or_else(|| malformed("a bracket or a quote is not closed"))?;
    Ok((name.trim(), rest[..end].trim(), rest[end + 1..].trim()))
}

fn json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, String> {
    serde_json::from_str(text).map_err(malformed)
}

pub(crate) fn parse(text: &str) -> Result<Search, String> {
    let (start, criteria, mut rest) = call(text.trim_start_matches('\u{feff}'))?;
    if start != "items.find" {
        return Err(unserved("call", start));
    }
    let members = if criteria.is_empty() { Members(Vec::new()) } else { json(criteria)? };
    let mut search = Search { criterion: Criterion::All(each_of(members)?), ..Search::default() };
    while !rest.trim_end_matches(';').is_empty() {
        let (name, arguments);
        (name, arguments, rest) = call(rest)?;
        let count =
            || arguments.parse().map_err(|_| malformed(format!("{name} takes a whole number")));
        match name.trim_start_matches('.').trim() {
            "include" => json::<Vec<String>>(&format!("[{arguments}]"))?
                .iter()
                .try_for_each(|it| check_included(it))?,
            "sort" => (search.is_descending, search.order) = order(json(arguments)?)?,
            "offset" => search.offset = count()?,
            "limit" => search.limit = Some(count()?),
            other => return Err(unserved("call", other)),
        }
    }
    Ok(search)
}

fn field(name: &str) -> Result<Field, String> {
    crate::event::named(name).map_err(|_| unserved("field", name))
}

/// An answer always has all that can be included.
fn check_included(name: &str) -> Result<(), String> {
    match name {
        "*" | "property" | "property.*" | "property.key" | "property.value" => Ok(()),
        _ if name.starts_with('@') => Ok(()),
        _ => field(name).map(drop),
    }
}

fn order(
    given: std::collections::BTreeMap<String, Vec<String>>,
) -> Result<(bool, Vec<Field>), String> {
    let [(direction, names)] = &Vec::from_iter(given)[..] else {
        return Err(malformed("sort takes either $asc or $desc"));
    };
    let fields = names.iter().map(|name| field(name)).collect::<Result<_, _>>()?;
    match &**direction {
        "$asc" | "$desc" => Ok((direction == "$desc", fields)),
        other => Err(unserved("operator", other)),
    }
}

fn each_of(Members(members): Members) -> Result<Vec<Criterion>, String> {
    members.into_iter().map(|(key, value)| criterion(&key, value)).collect()
}

fn criterion(key: &str, value: Json) -> Result<Criterion, String> {
    if key == "$and" || key == "$or" {
        let mut parts = Vec::new();
        for part in if let Json::List(parts) = value { parts } else { vec![value] } {
            let Json::Object(members) = part else {
                return Err(malformed(format!("{key} takes objects")));
            };
            parts.extend(each_of(members)?);
        }
        return Ok(if key == "$or" { Criterion::Any(parts) } else { Criterion::All(parts) });
    }
    if let Some(name) = key.strip_prefix('@') {
        return Ok(Criterion::Property(WildMatch::new(name), comparison(key, value)?));
    }
    match field(key)? {
        Field::Size | Field::Created | Field::Modified => Err(unserved("criterion on", key)),
        field => Ok(Criterion::Field(field, comparison(key, value)?)),
    }
}

fn comparison(key: &str, value: Json) -> Result<Comparison, String> {
    let wrong = || malformed(format!("{key:?} takes a text, or one operator with a text"));
    let (operator, operand) = match value {
        Json::Object(Members(mut members)) if members.len() == 1 => members.remove(0),
        other => ("$eq".into(), other),
    };
    let (is_pattern, is_negated) = match &*operator {
        "$eq" => (false, false),
        "$ne" => (false, true),
        "$match" => (true, false),
        "$nmatch" => (true, true),
        other => return Err(unserved("operator", other)),
    };
    let Json::Text(text) = operand else { return Err(wrong()) };
    // Of a property, `*` stands for any value, whatever the operator.
    let is_pattern = is_pattern || key.starts_with('@') && text == "*";
    Ok(Comparison { pattern: is_pattern.then(|| WildMatch::new(&text)), text, is_negated })
}
