//! Paths in a repository: parts joined by `/`, with none at either end. The root is empty.

const MOST_BYTES: usize = 1024;
const MOST_PARTS: usize = 100;

pub(crate) fn check(path: &str) -> Result<(), String> {
    if path.len() > MOST_BYTES || path.split('/').count() > MOST_PARTS {
        return Err(format!("a path may have {MOST_BYTES} bytes and {MOST_PARTS} parts"));
    }
    if path.split('/').any(|part| ["", ".", ".."].contains(&part)) {
        return Err(format!("no part of a path may be empty, `.` or `..`, as in {path:?}"));
    }
    if path.contains(|c: char| c.is_control() || c == '\\') {
        return Err(format!("a path may hold no backslash or control character, as {path:?} does"));
    }
    Ok(())
}

pub(crate) fn check_key(key: &str) -> Result<(), String> {
    let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let begins_well = key.starts_with(|c: char| c.is_ascii_alphanumeric());
    let rule = "a repository's key has up to 64 letters, digits, `-`, `_` and `.`, begins with a letter or a digit, and is not `api`";
    (is_plain && begins_well && key.len() <= 64 && key != "api").then_some(()).ok_or(rule.into())
}

pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

pub(crate) fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn join(folder: &str, rest: &str) -> String {
    [folder, rest].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

/// The rest of `path`, if it is `folder` or lies in it.
pub(crate) fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// In byte order, all that is in a folder lies between these two. `0` follows `/`.
pub(crate) fn bounds(folder: &str) -> (String, String) {
    match folder {
        "" => (String::new(), String::from(char::MAX).repeat(MOST_BYTES / 4 + 1)),
        _ => (format!("{folder}/"), format!("{folder}0")),
    }
}
