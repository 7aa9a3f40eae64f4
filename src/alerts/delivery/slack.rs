//! An event as a Slack message.

use serde_json::{Value, json};
use url::Url;

use crate::client::http;
use crate::event::{Alert, AlertKind, Event, EventType};

/// Slack refuses a section of over 3,000 characters.
const MOST_BYTES: usize = 2500;
const MOST_LINKS: usize = 5;

/// What is left means nothing to Slack, as long as `verbatim` keeps it from finding `@here`.
fn escaped(text: &str, most: usize) -> String {
    let mut out = String::new();
    for character in text.chars() {
        if out.len() >= most {
            return out + "…";
        }
        match character {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            other => out.push(other),
        }
    }
    out
}

fn link(public_url: &Url, view: &str, key: &str, name: &str) -> String {
    let query =
        url::form_urlencoded::Serializer::new(String::new()).append_pair(key, name).finish();
    format!("<{}#/{view}?{query}|{}>", http::below(public_url, [""]), escaped(name, 80))
}

fn plain(text: &str) -> Value {
    json!({ "type": "section", "text": { "type": "plain_text", "text": escaped(text, MOST_BYTES) } })
}

fn headline(event: &Event) -> String {
    let train = &event.train;
    match (event.kind, event.alert().map(Alert::kind)) {
        (EventType::AlertResolved, Some(AlertKind::Missed)) => {
            format!("Resolved: {train} is no longer missed")
        }
        (EventType::AlertResolved, Some(AlertKind::Overdue)) => {
            format!("Resolved: {train} is no longer overdue")
        }
        (EventType::AlertResolved, _) => format!("Resolved: {train} has recovered"),
        (_, Some(AlertKind::Missed)) => format!("Missed: {train} has not started"),
        (_, Some(AlertKind::Overdue)) => format!("Overdue: {train} is taking too long"),
        (_, Some(AlertKind::Failing)) => format!("Failing: {train}"),
        (kind, None) => match event.repo() {
            Some(repo) => format!("{kind:?}: {repo}/{}", event.path().unwrap_or_default()),
            None => format!("{kind:?}: {train}"),
        },
    }
}

pub(super) fn message(event: &Event, public_url: &Url) -> Value {
    let (summary, reason, tags, runs): (_, _, Vec<_>, Vec<_>) = match event.alert() {
        Some(alert) => {
            let reason = alert.evidence.failure_reason.as_deref();
            (alert.summary().into(), reason, alert.tags().collect(), alert.runs().collect())
        }
        None => {
            let step = event.failure_junction().or(event.junction().map(|it| it.name()));
            let parts: Vec<_> = step.into_iter().chain(event.failure_exception()).collect();
            (parts.join(": "), event.failure_reason(), event.tags().collect(), vec![&*event.run])
        }
    };
    let tags: Vec<_> = tags.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let affected = (!tags.is_empty()).then(|| format!("Affected: {}", tags.join(", ")));
    let heading = [headline(event), summary].join("\n");
    let texts = [Some(heading.trim_end()), reason, affected.as_deref()];
    let mut blocks: Vec<_> =
        texts.into_iter().flatten().filter(|it| !it.is_empty()).map(plain).collect();
    let runs = runs.iter().rev().filter(|run| !run.is_empty()).take(MOST_LINKS);
    let mut links: Vec<_> =
        runs.map(|run| format!("Run {}", link(public_url, "run", "id", run))).collect();
    if !event.train.is_empty() {
        links.push(format!("Train {}", link(public_url, "train", "name", &event.train)));
    }
    let markup = |text: &String| json!({ "type": "mrkdwn", "text": text, "verbatim": true });
    let elements: Vec<_> = links.iter().map(markup).collect();
    blocks
        .extend((!elements.is_empty()).then(|| json!({ "type": "context", "elements": elements })));
    // Notifications, and receivers that know no blocks, show this.
    let lines = texts.into_iter().flatten().map(|text| escaped(text, 500));
    let text: Vec<_> = lines.chain(links.first().cloned()).collect();
    json!({ "text": text.join("\n"), "blocks": blocks, "unfurl_links": false })
}
