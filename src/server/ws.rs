//! `/ws`: one JSON object in each text frame.

use std::sync::{Arc, LazyLock};

use axum::extract::{Request, State};
use axum::response::Response;
use serde::{Deserialize, Serialize};

use super::query::Query;
use super::{App, Problem, Shared, access, upgrade};
use crate::event::Text;
use crate::event::principal::Principal;
use crate::event::write::View;
use crate::fanout::{
    CloseReason, Delivery, Dialect, Encoded, Form, Link, Notice, Protocol, Refused,
};

static PLAIN: LazyLock<Arc<dyn Form>> = LazyLock::new(|| Arc::new(Plain("ws".into())));

struct Plain(Text);

impl Form for Plain {
    fn key(&self) -> &Text {
        &self.0
    }

    fn event(&self, delivery: &Delivery, view: View) -> Option<Encoded> {
        Some(delivery.json(view).to_owned().into())
    }

    fn notice(&self, notice: Notice, id: Option<&str>) -> Option<String> {
        Some(written(notice, id))
    }

    fn envelope(&self, id: &str) -> String {
        format!(r#"{{"type":"event","id":{},"event":"#, serde_json::Value::from(id))
    }
}

fn written(notice: Notice, id: Option<&str>) -> String {
    #[derive(Serialize)]
    struct Addressed<'a> {
        #[serde(flatten)]
        notice: Notice<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
    }
    serde_json::to_string(&Addressed { notice, id }).unwrap_or_default()
}

fn refuse(link: &mut Link, id: Option<&str>, code: &str, message: &str) {
    link.send(written(Notice::Error { code, message }, id));
}

pub(super) async fn open(
    State(app): Shared,
    query: Query,
    request: Request,
) -> Result<Response, Problem> {
    let is_manual = query.flag("manual")?.unwrap_or(false);
    let is_handshaking = request.extensions().get::<Arc<Principal>>().is_none();
    if is_handshaking && !is_manual {
        return Err(access::no_token());
    }
    let wanted = (!is_manual).then(|| query.wanted(&app.core.options.reading)).transpose()?;
    let protocol = Arc::new(Socket { app: app.clone(), is_manual, is_handshaking });
    upgrade::accept(&app, request, Dialect::WebSocket, protocol, |link| {
        // The first subscription of a connection that has a credential cannot be refused.
        wanted.map(|wanted| link.subscribe(None, wanted, PLAIN.clone()));
    })
}

struct Socket {
    app: Arc<App>,
    is_manual: bool,
    is_handshaking: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum ClientMessage {
    Subscribe {
        id: String,
        #[serde(flatten)]
        keys: serde_json::Map<String, serde_json::Value>,
    },
    Unsubscribe {
        id: String,
    },
    Auth {
        token: String,
    },
    Ping,
}

impl Protocol for Socket {
    fn message(self: Arc<Self>, text: &str, link: &mut Link) {
        match serde_json::from_str(text) {
            Ok(ClientMessage::Auth { token }) => {
                self.app.clone().authenticate_in_place(link, token, move |link| {
                    link.switch_to(Arc::new(Self {
                        app: self.app.clone(),
                        is_handshaking: false,
                        ..*self
                    }));
                    link.send(written(Notice::Authenticated, None));
                })
            }
            Ok(ClientMessage::Ping) => link.send(written(Notice::Pong, None)),
            Ok(_) if !self.is_manual => {
                refuse(
                    link,
                    None,
                    "bad_message",
                    "to manage subscriptions, connect with manual=true",
                );
            }
            Ok(ClientMessage::Subscribe { id, keys }) => self.subscribe(link, &id, &keys),
            Ok(ClientMessage::Unsubscribe { id }) => {
                link.unsubscribe(&id);
                link.send(written(Notice::Unsubscribed, Some(&id)));
            }
            Err(error) => {
                refuse(link, None, "bad_message", &format!("the message cannot be read: {error}"))
            }
        }
    }

    fn is_handshaking(&self) -> bool {
        self.is_handshaking
    }

    fn farewell(&self, reason: &CloseReason) -> Option<String> {
        Some(written(reason.notice(), None))
    }
}

impl Socket {
    fn subscribe(
        &self,
        link: &mut Link,
        id: &str,
        keys: &serde_json::Map<String, serde_json::Value>,
    ) {
        let limits = &self.app.core.options.reading;
        if let Err(error) = limits.check_name("id", id) {
            return refuse(link, None, "bad_message", &error.0);
        }
        if let Some(Err(problem)) =
            link.principal().map(|principal| self.app.access.count_request(&principal))
        {
            return refuse(link, Some(id), "too_many_requests", &problem.detail);
        }
        let wanted = match as_query(keys).and_then(|query| query.wanted(limits)) {
            Ok(wanted) => wanted,
            Err(problem) => return refuse(link, Some(id), "bad_filter", &problem.detail),
        };
        let (code, message) = match link.subscribe(Some(id), wanted, PLAIN.clone()) {
            Ok(()) => return,
            Err(Refused::Unauthorized) => {
                return link
                    .close(&CloseReason::TokenRefused("send `auth` with a token first".into()));
            }
            Err(refused @ Refused::DuplicateId) => ("duplicate_id", refused.to_string()),
            Err(refused @ Refused::TooMany(_)) => ("too_many_subscriptions", refused.to_string()),
        };
        refuse(link, Some(id), code, &message);
    }
}

/// A misspelt key or an empty list would widen the subscription to everything, so both are refused.
fn as_query(keys: &serde_json::Map<String, serde_json::Value>) -> Result<Query, Problem> {
    use serde_json::Value;
    const KEYS: [&str; 8] = ["run", "train", "types", "tag", "repo", "snapshot", "after", "output"];
    let mut query = Query::default();
    for (key, value) in keys.iter().filter(|(_, value)| !value.is_null()) {
        if !KEYS.contains(&key.as_str()) && !key.starts_with(super::query::TAG_PREFIX) {
            return Err(Problem::bad_request(format!(
                "unknown key {key:?}; use {}",
                KEYS.join(", ")
            )));
        }
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let texts = values.iter().map(|value| match value {
            Value::String(text) => Some(text.clone()),
            Value::Bool(flag) if ["snapshot", "output"].contains(&key.as_str()) => {
                Some(flag.to_string())
            }
            _ => None,
        });
        let texts = texts.collect::<Option<Vec<_>>>().filter(|texts| !texts.is_empty());
        let wrong =
            || Problem::bad_request(format!("`{key}` must be a text, or a list of one or more"));
        query.add(if key == "types" { "type" } else { key }, texts.ok_or_else(wrong)?);
    }
    Ok(query)
}
