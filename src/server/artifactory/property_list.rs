//! Artifactory's way of writing properties in a query: `a=1,2;b=3`, with backslashes to escape.

use percent_encoding::percent_decode_str;

use crate::event::Properties;

const ESCAPED: [char; 5] = [',', '|', '=', ';', '\\'];

/// Splits at each separator that no backslash escapes. The parts keep their escapes.
fn split<'a>(text: &'a str, separators: &'a [char]) -> impl Iterator<Item = &'a str> {
    let mut is_escaped = false;
    text.split(move |c: char| {
        let is_free = !std::mem::take(&mut is_escaped);
        is_escaped = is_free && c == '\\';
        is_free && separators.contains(&c)
    })
}

fn unescaped(text: &str) -> String {
    let mut rest = text.chars().peekable();
    std::iter::from_fn(|| {
        rest.next().map(|c| rest.next_if(|next| c == '\\' && ESCAPED.contains(next)).unwrap_or(c))
    })
    .collect()
}

pub(super) fn names(text: &str) -> Vec<String> {
    split(text, &[',']).filter(|name| !name.is_empty()).map(unescaped).collect()
}

pub(super) fn assignments(text: &str) -> Properties {
    let mut properties = Properties::new();
    for pair in split(text, &[';', '|']).filter(|pair| !pair.is_empty()) {
        let name = split(pair, &['=']).next().unwrap_or(pair);
        let values = split(pair.get(name.len() + 1..).unwrap_or_default(), &[',']).map(unescaped);
        properties.entry(unescaped(name)).or_default().extend(values);
    }
    properties
}

/// As JFrog's CLI writes them: separators as they are, and all else encoded as in a form. Only a
/// comma has an escape.
pub(super) fn jfrog_assignments(encoded: &str) -> Properties {
    let decoded =
        |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
    let mut properties = Properties::new();
    for pair in encoded.split(';').filter(|pair| !pair.is_empty()) {
        let (name, values) = pair.split_once('=').unwrap_or((pair, ""));
        let (values, mut last) = (decoded(values), ' ');
        let values = values.split(|c| std::mem::replace(&mut last, c) != '\\' && c == ',');
        properties
            .entry(decoded(name))
            .or_default()
            .extend(values.map(|it| it.replace("\\,", ",")));
    }
    properties
}
