//! A subscription that outlives its connections.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use tokio::time::{Instant, timeout, timeout_at};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream};
use tokio_util::task::AbortOnDropHandle;

use super::{Client, ClientError, http, renewal};
use crate::event::read::{read_stored, stable_hash};
use crate::event::{Event, EventType};
use crate::queue::Pauses;

/// After this much silence the hub is asked for a sign of life, and after as much again given up on.
const SILENCE: Duration = Duration::from_secs(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// How many events are remembered, so that the state sent after a reconnection repeats none.
const REMEMBERED: usize = 16_384;

type Task<T> = AbortOnDropHandle<Result<T, ClientError>>;
type Socket = WebSocketStream<MaybeTlsStream<tokio::net::TcpStream>>;

/// Which events to follow. Repeats of one method are alternatives; different ones must all match.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Subscription {
    keys: Vec<(String, String)>,
    after: Option<String>,
}

impl Subscription {
    /// All that the token allows, on the live feed.
    pub fn new() -> Self {
        Self::default()
    }

    fn with(mut self, key: impl Into<String>, value: impl AsRef<str>) -> Self {
        self.keys.push((key.into(), value.as_ref().into()));
        self
    }

    /// This run, beginning with its state.
    pub fn run(self, id: impl AsRef<str>) -> Self {
        self.with("run", id)
    }

    /// The runs of this train.
    pub fn train(self, name: impl AsRef<str>) -> Self {
        self.with("train", name)
    }

    /// The runs with this tag.
    pub fn tag(self, key: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.with("tag", [key.as_ref(), ":", value.as_ref()].concat())
    }

    /// The runs whose tag `key` has this value. Unlike with [`Self::tag`], different keys must
    /// all match.
    pub fn with_tag(self, key: impl AsRef<str>, value: impl AsRef<str>) -> Self {
        self.with(["tag.", key.as_ref()].concat(), value)
    }

    /// Events of this type.
    pub fn event_type(self, kind: EventType) -> Self {
        self.with("type", format!("{kind:?}"))
    }

    /// The events of this repository.
    pub fn repo(self, key: impl AsRef<str>) -> Self {
        self.with("repo", key)
    }

    /// Begins with the state of each open run that matches.
    pub fn snapshot(self) -> Self {
        self.with("snapshot", "true")
    }

    /// Leaves outputs out.
    pub fn without_output(self) -> Self {
        self.with("output", "false")
    }

    /// Reads the record feed, which misses nothing: from `"start"`, `"now"` or a [`Feed::cursor`].
    pub fn after(self, cursor: impl Into<String>) -> Self {
        Self { after: Some(cursor.into()), ..self }
    }
}

/// What a [`Feed`] brings.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Update {
    /// Something happened.
    #[non_exhaustive]
    Event {
        /// What happened.
        event: Arc<Event>,
        /// It is state from before the subscription.
        is_snapshot: bool,
        /// The event as the hub sent it.
        json: String,
    },
    /// The subscription stands, for the first time or again.
    Subscribed,
    /// The connection is lost, and is being made again. On the live feed, events may be missed.
    #[non_exhaustive]
    Disconnected {
        /// What went wrong.
        cause: String,
    },
    /// Live events were lost, or the record has a hole here.
    #[non_exhaustive]
    Gap {
        /// `slow`, `bus` or `record`.
        reason: String,
    },
    /// The cursor has expired or is foreign. The state of open runs follows, then the feed from now.
    Reset,
}

/// An open [`Subscription`]. It reconnects with jitter, and resumes by cursor.
pub struct Feed {
    client: Client,
    subscription: Subscription,
    socket: Option<Box<Socket>>,
    /// Kept here, so that a call of `next` which is dropped loses none of the work.
    connecting: Option<Task<(Box<Socket>, Option<String>)>>,
    renewing: Option<Task<Option<String>>>,
    heard_at: Instant,
    has_asked: bool,
    renew_at: Option<Instant>,
    is_cut_off: bool,
    pauses: Pauses,
    seen: (HashSet<i64>, VecDeque<i64>),
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Frame {
    r#type: Option<String>,
    cursor: Option<String>,
    snapshot: bool,
    reason: String,
    message: String,
}

impl Feed {
    pub(super) fn new(client: Client, subscription: Subscription) -> Self {
        Self {
            client,
            subscription,
            socket: None,
            connecting: None,
            renewing: None,
            heard_at: Instant::now(),
            has_asked: false,
            renew_at: None,
            is_cut_off: false,
            pauses: Pauses::up_to(LONGEST_PAUSE),
            seen: Default::default(),
        }
    }

    /// Where the record feed stands, to give to [`Subscription::after`] later.
    pub fn cursor(&self) -> Option<&str> {
        self.subscription.after.as_deref()
    }

    /// Waits for the next update. An error means that trying again as it is would not help.
    ///
    /// It is safe to cancel, as in `select!`: no update is lost, and a reconnection goes on.
    pub async fn next(&mut self) -> Result<Update, ClientError> {
        loop {
            match self.advance().await {
                Ok(Some(update)) => return Ok(update),
                Ok(None) => {}
                Err(error @ ClientError::Refused { status: 300..=407 | 409..=428, .. }) => {
                    return Err(error);
                }
                Err(error) => {
                    (self.socket, self.renewing) = (None, None);
                    if !std::mem::replace(&mut self.is_cut_off, true) {
                        return Ok(Update::Disconnected { cause: error.to_string() });
                    }
                }
            }
        }
    }

    async fn advance(&mut self) -> Result<Option<Update>, ClientError> {
        let Some(socket) = &mut self.socket else {
            let connecting = self.connecting.get_or_insert_with(|| {
                let pause = if self.is_cut_off { self.pauses.next() } else { Duration::ZERO };
                let (client, subscription) = (self.client.clone(), self.subscription.clone());
                AbortOnDropHandle::new(tokio::spawn(async move {
                    tokio::time::sleep(pause).await;
                    let token = client.current_token().await?;
                    Ok((
                        Box::new(Self::connect(&client, &subscription, token.as_deref()).await?),
                        token,
                    ))
                }))
            });
            let connected = connecting.await;
            self.connecting = None;
            let (socket, token) = connected.map_err(|error| self.client.unreachable(error))??;
            self.socket = Some(socket);
            self.renew_at = token.as_deref().and_then(renewal::due);
            (self.heard_at, self.has_asked) = (Instant::now(), false);
            return Ok(None);
        };
        let lost = |cause: &dyn std::fmt::Display| self.client.unreachable(cause);
        if self.renew_at.is_some_and(|at| at <= Instant::now()) {
            socket.flush().await.map_err(|error| lost(&error))?;
            let client = self.client.clone();
            let renew = || {
                AbortOnDropHandle::new(tokio::spawn(async move { client.current_token().await }))
            };
            let renewed = self.renewing.get_or_insert_with(renew).await;
            self.renewing = None;
            let token = renewed.map_err(|error| lost(&error))??;
            self.renew_at = token.as_deref().and_then(renewal::due);
            // The socket has been flushed, so it takes this at once, and sends it with the next read.
            let auth = serde_json::json!({ "type": "auth", "token": token }).to_string();
            socket.send(auth.into()).await.map_err(|error| lost(&error))?;
        }
        let silent_at = self.heard_at + SILENCE;
        let wake_at = self.renew_at.map_or(silent_at, |at| at.min(silent_at));
        let Ok(message) = timeout_at(wake_at, socket.next()).await else {
            if wake_at < silent_at {
                return Ok(None);
            }
            if std::mem::replace(&mut self.has_asked, true) {
                return Err(lost(&"it has gone silent"));
            }
            self.heard_at = Instant::now();
            return socket
                .send(Message::Ping(Default::default()))
                .await
                .map(|()| None)
                .map_err(|e| lost(&e));
        };
        (self.heard_at, self.has_asked) = (Instant::now(), false);
        match message.transpose().map_err(|error| lost(&error))? {
            Some(Message::Text(text)) => self.read(&text),
            Some(Message::Close(_)) | None => Err(lost(&"it closed the connection")),
            Some(_) => Ok(None),
        }
    }

    async fn connect(
        client: &Client,
        subscription: &Subscription,
        token: Option<&str>,
    ) -> Result<Socket, ClientError> {
        let Subscription { keys, after } = subscription;
        let mut url = http::below(&client.base, ["ws"]);
        let _ = url.set_scheme(if url.scheme() == "https" { "wss" } else { "ws" });
        url.query_pairs_mut()
            .extend_pairs(keys)
            .extend_pairs(after.iter().map(|after| ("after", after)));
        let mut request =
            url.as_str().into_client_request().map_err(|error| client.unreachable(error))?;
        if let Some(token) = token {
            let malformed =
                |_| ClientError::Refused { status: 401, reason: "the token is malformed".into() };
            request
                .headers_mut()
                .insert("authorization", format!("Bearer {token}").parse().map_err(malformed)?);
        }
        match timeout(SILENCE, tokio_tungstenite::connect_async(request)).await {
            Ok(Ok((socket, _))) => Ok(socket),
            Ok(Err(tungstenite::Error::Http(answer))) => {
                let reason =
                    http::reason_in(answer.body().as_deref().unwrap_or_default(), answer.status());
                Err(ClientError::Refused { status: answer.status().as_u16(), reason })
            }
            Ok(Err(error)) => Err(client.unreachable(error)),
            Err(_) => Err(client.unreachable("it does not answer")),
        }
    }

    fn read(&mut self, text: &str) -> Result<Option<Update>, ClientError> {
        let frame: Frame =
            serde_json::from_str(text).map_err(|error| self.client.unreachable(error))?;
        let is_on_record = frame.cursor.is_some();
        self.subscription.after = frame.cursor.or(self.subscription.after.take());
        Ok(match frame.r#type.as_deref() {
            // An event of a kind that only a newer version knows is passed over.
            None => read_stored(text)
                .ok()
                .filter(|event| is_on_record || self.is_new(event) || event.correction)
                .map(|event| Update::Event {
                    event,
                    is_snapshot: frame.snapshot,
                    json: text.into(),
                }),
            Some("subscribed") => {
                (self.is_cut_off, self.pauses) = (false, Pauses::up_to(LONGEST_PAUSE));
                Some(Update::Subscribed)
            }
            Some("gap") => Some(Update::Gap { reason: frame.reason }),
            Some("reset") => Some(Update::Reset),
            Some("error") => return Err(self.client.unreachable(frame.message)),
            Some(_) => None,
        })
    }

    fn is_new(&mut self, event: &Event) -> bool {
        let ((known, order), key) = (&mut self.seen, stable_hash(&event.run, event.id.as_bytes()));
        if order.len() == REMEMBERED
            && let Some(oldest) = order.pop_front()
        {
            known.remove(&oldest);
        }
        known.insert(key).then(|| order.push_back(key)).is_some()
    }
}

impl std::fmt::Debug for Feed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Feed").field("subscription", &self.subscription).finish_non_exhaustive()
    }
}
