//! The `graphql-transport-ws` protocol, with the close codes that its specification gives, and
//! the older `graphql-ws`, which has other names for the same messages.

use std::sync::Arc;

use async_graphql::Request;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::subscriptions::Plan;
use super::{Outcome, execute, invalid, screening};
use crate::fanout::{CloseReason, Link, Protocol};
use crate::server::App;

pub(super) const SUBPROTOCOL: &str = "graphql-transport-ws";
pub(super) const OLD_SUBPROTOCOL: &str = "graphql-ws";
const TOKEN_KEYS: [&str; 4] = ["authToken", "bearer", "Authorization", "apiKey"];

pub(super) struct Socket {
    pub(super) app: Arc<App>,
    pub(super) is_old: bool,
    pub(super) is_acknowledged: bool,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ClientMessage {
    ConnectionInit { payload: Option<Map<String, Value>> },
    Ping { payload: Option<Map<String, Value>> },
    Pong,
    Subscribe { id: String, payload: Box<Request> },
    Complete { id: String },
    Start { id: String, payload: Box<Request> },
    Stop { id: String },
    ConnectionTerminate,
}

/// A message up to its payload.
pub(super) fn opening(kind: &str, id: &str) -> String {
    format!(r#"{{"type":"{kind}","id":{},"payload":"#, Value::from(id))
}

fn send(link: &mut Link, kind: &str, id: &str, payload: &impl Serialize) {
    link.send(opening(kind, id) + &serde_json::to_string(payload).unwrap_or_default() + "}");
}

fn token(payload: Option<Map<String, Value>>) -> Option<String> {
    let is_token = |key: &str| TOKEN_KEYS.iter().any(|known| known.eq_ignore_ascii_case(key));
    payload?
        .iter()
        .filter(|(key, _)| is_token(key))
        .find_map(|(_, value)| Some(value.as_str()?.to_owned()))
}

fn violate(link: &mut Link, code: u16, why: impl Into<String>) {
    link.close(&CloseReason::Violation(code, why.into()));
}

impl Protocol for Socket {
    fn message(self: Arc<Self>, text: &str, link: &mut Link) {
        let app = self.app.clone();
        let is_old = self.is_old;
        let said = match serde_json::from_str(text) {
            // There, an id that is in use is taken over.
            Ok(ClientMessage::Start { id, payload }) if is_old => {
                link.unsubscribe(&id);
                Ok(ClientMessage::Subscribe { id, payload })
            }
            said => said,
        };
        match said {
            Ok(ClientMessage::Stop { id }) if is_old => {
                if link.unsubscribe(&id) {
                    complete(link, &id);
                }
            }
            Ok(ClientMessage::ConnectionTerminate) if is_old => link.close_normally(),
            Ok(ClientMessage::ConnectionInit { .. }) if self.is_acknowledged => {
                violate(link, 4429, "Too many initialisation requests");
            }
            Ok(ClientMessage::ConnectionInit { payload }) => {
                let acknowledge = move |link: &mut Link| {
                    link.switch_to(Arc::new(Self {
                        app: self.app.clone(),
                        is_acknowledged: true,
                        ..*self
                    }));
                    link.send(r#"{"type":"connection_ack"}"#);
                };
                match token(payload) {
                    None if link.principal().is_some() => acknowledge(link),
                    token => {
                        app.authenticate_in_place(link, token.unwrap_or_default(), acknowledge)
                    }
                }
            }
            Ok(ClientMessage::Ping { payload }) => {
                let answer = |link: &mut Link| link.send(r#"{"type":"pong"}"#);
                match token(payload).filter(|_| self.is_acknowledged) {
                    Some(token) => app.authenticate_in_place(link, token, answer),
                    None => answer(link),
                }
            }
            Ok(ClientMessage::Pong) => {}
            Ok(ClientMessage::Subscribe { .. }) if !self.is_acknowledged => {
                violate(link, 4401, "Unauthorized")
            }
            Ok(ClientMessage::Subscribe { id, .. }) if link.has_subscription(&id) => {
                violate(link, 4409, format!("Subscriber for {id} already exists"));
            }
            Ok(ClientMessage::Subscribe { id, payload }) => {
                match app.core.options.reading.check_name("id", &id) {
                    Ok(()) => start(app, link, id, *payload, if is_old { "data" } else { "next" }),
                    Err(error) => violate(link, 4400, error.0),
                }
            }
            Ok(ClientMessage::Complete { id }) => drop(link.unsubscribe(&id)),
            Ok(
                ClientMessage::Start { .. }
                | ClientMessage::Stop { .. }
                | ClientMessage::ConnectionTerminate,
            )
            | Err(_) => violate(link, 4400, "Invalid message received"),
        }
    }

    fn is_handshaking(&self) -> bool {
        !self.is_acknowledged
    }

    fn farewell(&self, _: &CloseReason) -> Option<String> {
        None
    }
}

fn complete(link: &mut Link, id: &str) {
    link.send(serde_json::json!({ "type": "complete", "id": id }).to_string());
}

/// `result` is the type of the messages that carry results.
fn start(app: Arc<App>, link: &mut Link, id: String, mut request: Request, result: &'static str) {
    let Some(principal) = link.principal() else { return };
    let work = async move {
        if let Err(problem) = app.access.count_request(&principal) {
            return Outcome::Invalid(invalid(problem.detail));
        }
        match screening::screen(&mut request, app.graphql.limits) {
            Ok(kind) => execute(app, principal, request, kind).await,
            Err(errors) => Outcome::Invalid(errors),
        }
    };
    link.defer(work, move |outcome, link| match outcome {
        Outcome::Invalid(errors) => send(link, "error", &id, &errors),
        Outcome::Result(response) => {
            send(link, result, &id, &response);
            complete(link, &id);
        }
        Outcome::Subscription(plan) => {
            let Plan { wanted, projection } = *plan;
            if let Err(refused) =
                link.subscribe(Some(&id), wanted, Arc::new(projection.sent_as(result)))
            {
                send(link, "error", &id, &invalid(refused.to_string()));
            }
        }
    });
}
