//! A URL from the settings, to which events go signed by the Standard Webhooks scheme.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use super::{History, Message, slack};
use crate::SetupError;
use crate::client::http;
use crate::event::cursor::{Cursor, Entry};
use crate::event::filter::Filter;
use crate::event::write::{View, Written};
use crate::event::{Event, EventType, Timestamp};
use crate::record::{Store, StoreError};
use crate::setting::Secret;

const USUAL_FILTER: &str = "type=AlertRaised&type=AlertResolved";
const LEAST_KEY_BYTES: usize = 16;

/// One of the tables `[[webhooks]]`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with name, url and secret")]
pub(crate) struct Options {
    name: String,
    url: Secret,
    secret: Option<Secret>,
    filter: Option<String>,
    #[serde(default)]
    format: Format,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "WebhookFormat")]
enum Format {
    #[default]
    Json,
    Slack,
}

pub(crate) struct Webhook {
    pub(crate) name: String,
    url: Url,
    signer: Option<Hmac<Sha256>>,
    filter: Filter,
    view: View,
    format: Format,
    /// Where the dashboard is.
    public_url: Url,
    client: reqwest::Client,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct WebhookStatus {
    pub(crate) name: String,
    format: Format,
    #[serde(skip_serializing_if = "Option::is_none")]
    cursor: Option<Cursor>,
    /// Entries of the log that it has yet to look at.
    pub(crate) behind: i64,
    #[serde(flatten)]
    pub(crate) history: History,
}

#[derive(Serialize)]
struct Payload<'a> {
    r#type: EventType,
    timestamp: Timestamp,
    data: Written<'a>,
}

fn signer(secret: &Secret) -> Option<Hmac<Sha256>> {
    let key = STANDARD.decode(secret.0.trim().trim_start_matches("whsec_")).ok()?;
    Hmac::new_from_slice(&key).ok().filter(|_| key.len() >= LEAST_KEY_BYTES)
}

impl Webhook {
    /// `read_filter` gives the filter in a subscriber's query, and whether it wants outputs.
    pub(crate) fn new(
        options: &Options,
        public_url: &Url,
        read_filter: impl FnOnce(&str) -> Result<(Filter, bool), String>,
    ) -> Result<Self, SetupError> {
        let Options { name, url, secret, filter, format } = options;
        if name.trim().is_empty() || name.contains(char::is_control) {
            return Err(SetupError::setting("webhooks.name", "it must be a line of text"));
        }
        let key = |key: &str| format!("webhooks.{key} of {name:?}");
        let signer = secret.as_ref().and_then(signer);
        if signer.is_none() && (secret.is_some() || *format == Format::Json) {
            let problem = "it must be whsec_ and 16 bytes or more in base64; try \
                           `echo whsec_$(openssl rand -base64 32)`";
            return Err(SetupError::setting(&key("secret"), problem));
        }
        let (filter, output) = read_filter(filter.as_deref().unwrap_or(USUAL_FILTER))
            .map_err(|why| SetupError::setting(&key("filter"), why))?;
        Ok(Self {
            name: name.clone(),
            url: http::parse_url(&key("url"), &url.0)?,
            signer,
            filter,
            view: View { operator: true, output },
            format: *format,
            public_url: public_url.clone(),
            client: http::client()?,
        })
    }

    pub(super) fn reader_name(&self) -> String {
        format!("webhook {}", self.name)
    }

    pub(super) fn compose(&self, entries: &[Entry]) -> Option<(Message, usize)> {
        entries.iter().zip(1..).find_map(|(entry, count)| {
            let event = &*entry.recorded()?.event;
            let is_wanted = !event.unlisted && self.filter.matches(event);
            is_wanted.then(|| (self.message(event, entry.cursor), count))
        })
    }

    fn message(&self, event: &Event, cursor: Cursor) -> Message {
        let body = match self.format {
            Format::Slack => serde_json::to_vec(&slack::message(event, &self.public_url)),
            Format::Json => serde_json::to_vec(&Payload {
                r#type: event.kind,
                timestamp: event.timestamp,
                data: event.written(self.view).at(Some(cursor), false),
            }),
        };
        // An event's id is its publisher's, and is unique only within its run.
        let id = format!("msg_{}", hex::encode(&Sha256::digest(cursor.to_string())[..16]));
        let (event_id, event_type) = (event.id.clone(), event.kind);
        Message { event_id, event_type, id, body: body.unwrap_or_default().into() }
    }

    pub(super) fn request(&self, id: &str, body: Bytes) -> reqwest::RequestBuilder {
        let seconds = Timestamp::now().millis() / 1000;
        let mut request = self.client.post(self.url.clone());
        if let Some(signer) = self.signer.clone() {
            let signature = signer.chain_update(format!("{id}.{seconds}.")).chain_update(&body);
            let signature = STANDARD.encode(signature.finalize().into_bytes());
            request = request.header("webhook-signature", format!("v1,{signature}"));
        }
        request.header("webhook-id", id).header("webhook-timestamp", seconds).body(body)
    }

    #[cfg(feature = "cli")]
    pub(crate) async fn send_test(&self) -> Result<(), String> {
        let text = "A test from Trackside. Nothing is wrong.";
        let body = match self.format {
            Format::Slack => serde_json::json!({ "text": text }),
            Format::Json => serde_json::json!({
                "type": "Test", "timestamp": Timestamp::now(), "data": { "message": text },
            }),
        };
        let request =
            self.request(&format!("msg_{}", crate::event::random_id()), body.to_string().into());
        super::retry::send(request).await.map_err(|refusal| refusal.why)
    }

    pub(in crate::alerts) async fn status(
        &self,
        store: &Store,
    ) -> Result<WebhookStatus, StoreError> {
        let (cursor, behind, history) = match store.reader(&self.reader_name()).await? {
            Some((cursor, behind, saved)) => {
                (Some(cursor), behind, serde_json::from_str(&saved).ok())
            }
            None => (None, 0, None),
        };
        let (name, history) = (self.name.clone(), history.unwrap_or_default());
        Ok(WebhookStatus { name, format: self.format, cursor, behind, history })
    }
}
