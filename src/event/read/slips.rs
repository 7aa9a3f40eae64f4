//! What JSON writers of other languages get wrong.

/// The text with U+FFFD for each escape of half a character, if it has any. Python and JavaScript
/// write these for a string that was cut in mid-character.
pub(super) fn with_whole_characters(json: &str) -> Option<String> {
    let unit_at = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let (mut mended, mut at) = (None::<String>, 0);
    while let Some(found) = json.get(at..).and_then(|rest| rest.find('\\')) {
        at += found;
        at += match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                mended.get_or_insert_with(|| json.into()).replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

/// Says why a text is not JSON, and names a number that JSON does not have.
pub(super) fn not_json(text: &str, error: &serde_json::Error) -> String {
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    match ["NaN", "Infinity", "undefined"].into_iter().find(|word| rest.starts_with(word)) {
        Some(word) => format!(
            "not valid JSON: {word} at line {} column {} is not a JSON value; send null, or a \
             text such as \"{word}\" (Python's json.dumps refuses it with allow_nan=False)",
            error.line(),
            error.column()
        ),
        None => format!("not valid JSON: {error}"),
    }
}
