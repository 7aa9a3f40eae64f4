//! `/hubs/trax-events`: SignalR's JSON protocol, over WebSockets or a [`fallback`].

pub(super) mod fallback;

use std::sync::{Arc, LazyLock};

use axum::Json;
use axum::extract::{Request, State};
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Value, json};

use super::query::Query;
use super::{App, Problem, Shared, upgrade};
use crate::event::write::View;
use crate::event::{Text, members};
use crate::fanout::{
    CloseReason, Delivery, Dialect, Encoded, Form, Link, Notice, Protocol, Wanted,
};

const RECORD_END: &str = "\u{1e}";
const INVOCATION: u8 = 1;
const COMPLETION: u8 = 3;
const STREAM_INVOCATION: u8 = 4;
const CLOSE: u8 = 7;

static CALLS: LazyLock<Arc<dyn Form>> = LazyLock::new(|| Arc::new(Calls("signalr".into())));

struct Calls(Text);

fn call(target: &str, argument: &str) -> String {
    [r#"{"type":1,"target":""#, target, r#"","arguments":["#, argument, "]}", RECORD_END].concat()
}

fn record(message: &Value) -> String {
    format!("{message}{RECORD_END}")
}

/// Trax's clients read a junction's fields at the top level.
fn flattened(event: &str) -> Option<String> {
    let own = members::<&str>(event).ok()?;
    let (_, junction) = own.iter().find(|(name, _)| *name == "junction")?;
    let mut flat = event.strip_suffix('}')?.to_owned();
    for (name, value) in members::<&str>(junction.get()).ok()? {
        if own.iter().all(|(taken, _)| *taken != name) {
            flat.extend([",\"", name, "\":", value.get()]);
        }
    }
    Some(flat + "}")
}

impl Form for Calls {
    fn key(&self) -> &Text {
        &self.0
    }

    fn event(&self, delivery: &Delivery, view: View) -> Option<Encoded> {
        let json = delivery.json(view);
        Some(Encoded::from(match delivery.event.kind.is_step() {
            true => call("JunctionEvent", flattened(json).as_deref().unwrap_or(json)),
            false => call("TrainEvent", json),
        }))
    }

    fn notice(&self, notice: Notice, _: Option<&str>) -> Option<String> {
        Some(call("Notice", &notice.to_json()))
    }
}

/// Nothing is remembered, so the socket may open on any hub. It brings its own credential.
pub(super) async fn negotiate(
    State(app): Shared,
    query: Query,
    request: Request,
) -> Result<Json<Value>, Problem> {
    query.wanted(&app.core.options.reading)?;
    // The stock client tries again after a refusal here, but never after one of its first poll.
    upgrade::admit(&app, &request)?;
    let id = uuid::Uuid::new_v4().simple().to_string();
    let version = query.one::<u32>("negotiateVersion")?.unwrap_or(0).min(1);
    let transports = ["WebSockets", "ServerSentEvents", "LongPolling"]
        .map(|name| json!({ "transport": name, "transferFormats": ["Text"] }));
    Ok(Json(json!({
        "negotiateVersion": version,
        // From version 1 on, only the token is a secret.
        "connectionId": if version == 0 { id.clone() } else { uuid::Uuid::new_v4().simple().to_string() },
        "connectionToken": id,
        "availableTransports": transports,
    })))
}

pub(super) async fn open(
    State(app): Shared,
    query: Query,
    request: Request,
) -> Result<Response, Problem> {
    let wanted = query.wanted(&app.core.options.reading)?;
    let protocol = Arc::new(Handshake { app: app.clone(), wanted });
    match upgrade::is_requested(request.headers()) {
        true => upgrade::accept(&app, request, Dialect::SignalR, protocol, |_| {}),
        false => fallback::receive(app, &query, request, protocol).await,
    }
}

struct Handshake {
    app: Arc<App>,
    wanted: Wanted,
}

impl Protocol for Handshake {
    fn message(self: Arc<Self>, text: &str, link: &mut Link) {
        #[derive(Deserialize)]
        struct Offer {
            protocol: String,
            version: u32,
        }
        let (offer, rest) = text.split_once(RECORD_END).unwrap_or_default();
        let why = match serde_json::from_str(offer) {
            Ok(Offer { protocol, version: 1 | 2 }) if protocol == "json" => {
                let open = Arc::new(Open(self.app.clone()));
                link.send(record(&json!({})));
                link.switch_to(open.clone());
                let _ = link.subscribe(None, self.wanted.clone(), CALLS.clone());
                return open.message(rest, link);
            }
            Ok(_) => "only version 1 of the 'json' protocol is supported",
            Err(_) => "the handshake cannot be read",
        };
        link.close(&CloseReason::Violation(1002, why.into()));
    }

    fn takes_binary(&self) -> bool {
        true
    }

    fn is_handshaking(&self) -> bool {
        true
    }

    fn farewell(&self, reason: &CloseReason) -> Option<String> {
        Some(record(&json!({ "error": reason.message() })))
    }
}

struct Open(Arc<App>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientMessage {
    r#type: u8,
    invocation_id: Option<String>,
    #[serde(default)]
    target: String,
    #[serde(default)]
    arguments: Vec<Value>,
}

impl Protocol for Open {
    fn message(self: Arc<Self>, text: &str, link: &mut Link) {
        for text in text.split_inclusive(RECORD_END) {
            let said = text
                .strip_suffix(RECORD_END)
                .and_then(|json| serde_json::from_str::<ClientMessage>(json).ok());
            let Some(ClientMessage { r#type, invocation_id, target, arguments }) = said else {
                return link.close(&CloseReason::Violation(1002, "a record cannot be read".into()));
            };
            let mut completion =
                invocation_id.map(|id| json!({ "type": COMPLETION, "invocationId": id }));
            match (r#type, &arguments[..]) {
                (INVOCATION, [Value::String(token)])
                    if target.eq_ignore_ascii_case("Authenticate") =>
                {
                    self.0.clone().authenticate_in_place(link, token.clone(), |link| {
                        completion.into_iter().for_each(|done| link.send(record(&done)));
                    });
                }
                (INVOCATION | STREAM_INVOCATION, _) if let Some(failed) = &mut completion => {
                    failed["error"] = "the hub's only method is Authenticate(token)".into();
                    link.send(record(failed));
                }
                (CLOSE, _) => return link.close_normally(),
                // Pings need no answer, and the protocol says to ignore what is unknown.
                _ => {}
            }
        }
    }

    /// The Java client sends its JSON so.
    fn takes_binary(&self) -> bool {
        true
    }

    fn ping(&self) -> Option<&'static str> {
        Some("{\"type\":6}\u{1e}")
    }

    fn farewell(&self, reason: &CloseReason) -> Option<String> {
        let error = format!("{}: {}", reason.name(), reason.message());
        let close = json!({ "type": CLOSE, "error": error, "allowReconnect": reason.invites_reconnection() });
        Some(call("Notice", &reason.notice().to_json()) + &record(&close))
    }
}
