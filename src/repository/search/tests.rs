use super::aql::parse;
use crate::replica::{Content, Item};

fn finds(criteria: &str, path: &str) -> bool {
    let properties = [("os".into(), vec!["linux".into(), "mac".into()])].into();
    let item = Item { path: path.into(), content: Content::Folder, properties, ..Item::default() };
    let criterion = parse(&format!("items.find({criteria})")).unwrap().criterion;
    let is_match = criterion.matches("repo", &item);
    let is_looked_at =
        criterion.prefix("repo").is_some_and(|it| path.starts_with(it) && path != it);
    assert!(is_looked_at || !is_match, "{criteria} would pass {path} by");
    is_match
}

#[test]
fn criteria_find_what_artifactory_finds() {
    for (criteria, path, is_found) in [
        (r#"{"repo":"repo","path":".","name":"a"}"#, "a", true),
        (r#"{"repo":"other"}"#, "a", false),
        (r#"{"path":{"$match":"v?/*"}}"#, "v1/deep/er/a", true),
        (r#"{"path":{"$match":".*"}}"#, "a", true),
        (r#"{"path":{"$ne":"v1"}}"#, "v2/a", true),
        (r#"{"$or":[{"path":"é1"},{"path":"é2"}]}"#, "é2/a", true),
        (r#"{"$or":[{"name":"x","name":"a)\""}]}"#, "a)\"", true),
        (r#"{"name":{"$match":"a*"},"name":{"$nmatch":"*z"}}"#, "az", false),
        (r#"{"$or":[]}"#, "a", false),
        (r#"{"@os":"mac","@*":"*"}"#, "a", true),
        (r#"{"@os":{"$ne":"mac"}}"#, "a", false),
        (r#"{"@absent":{"$ne":"mac"}}"#, "a", true),
    ] {
        assert_eq!(finds(criteria, path), is_found, "{criteria}");
    }
}

#[test]
fn a_query_as_an_editor_saves_it_is_read() {
    let search =
        parse("\u{feff}items.find(\r\n{}\r\n)\r\n  .offset(2).limit( 3 )\r\n\r\n").unwrap();
    assert_eq!((search.offset, search.limit), (2, Some(3)));
}

#[test]
fn any_part_of_a_query_is_read_or_refused() {
    let query = r#"items.find({"$or":[{"name":"é\"("}]}).include("name").sort({"$asc":["size"]})"#;
    for (at, _) in query.char_indices() {
        for part in [&query[..at], &query[at..]] {
            assert!(parse(part).err().is_none_or(|why| why.contains("AQL")), "{part}");
        }
    }
}
