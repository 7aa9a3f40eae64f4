//! Imports point down the layers of `docs/architecture.md`.

use std::path::{Path, PathBuf};

const LAYERS: [&[&str]; 6] = [
    &["error", "setting"],
    &["event", "queue", "hook", "replica"],
    &["bus", "client", "record", "blob", "fanout"],
    &["worker", "hub", "query", "alerts", "streams", "repository", "federation"],
    &["server"],
    &["cli", "config", "wiring"],
];

/// The only imports within a layer, but for the top one.
const SIDEWAYS: [(&str, &str); 7] = [
    ("setting", "error"),
    ("event", "queue"),
    ("hook", "event"),
    ("replica", "event"),
    ("blob", "client"),
    ("client", "bus"),
    ("federation", "repository"),
];

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

fn is_allowed(from: &str, to: &str) -> bool {
    from == to
        || layer_of(to) < layer_of(from)
        || layer_of(from) == Some(LAYERS.len() - 1)
        || SIDEWAYS.contains(&(from, to))
}

/// The modules that `crate::a` and `crate::{a, b::c}` name, outside comments.
fn imports(source: &str) -> Vec<String> {
    let code: String = source
        .lines()
        .flat_map(|line| [line.split("//").next().unwrap_or_default(), " "])
        .collect();
    let first_word = |text: &str| {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().map(String::from)
    };
    let named = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap_or_default().split(',').collect(),
        None => vec![rest],
    });
    named.filter_map(first_word).filter(|name| layer_of(name).is_some()).collect()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    match std::fs::read_dir(path) {
        _ if path.file_stem().is_some_and(|name| name == "tests") => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

#[test]
fn imports_point_down() {
    let (root, mut wrong) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Vec::new());
    for entry in std::fs::read_dir(root).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if module == "lib" || module == "main" {
            continue;
        }
        assert!(layer_of(module).is_some(), "{module} is in no layer");
        for file in sources(&path) {
            let named = imports(&std::fs::read_to_string(&file).unwrap());
            let upward = named.into_iter().filter(|to| !is_allowed(module, to));
            wrong.extend(upward.map(|to| format!("{} imports {to}", file.display())));
        }
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn an_import_that_points_up_or_across_is_caught() {
    let source = "use crate::{SetupError, hub};\nfn f() { crate::server::g() } // crate::cli";
    assert_eq!(imports(source), ["hub", "server"]);
    assert!(!is_allowed("repository", "hub") && !is_allowed("repository", "federation"));
    assert!(!is_allowed("record", "server") && is_allowed("server", "record"));
}
