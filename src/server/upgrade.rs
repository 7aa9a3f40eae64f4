//! From an HTTP request to a socket in the fan-out engine.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::header::{
    CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_EXTENSIONS, SEC_WEBSOCKET_KEY,
    SEC_WEBSOCKET_VERSION, UPGRADE,
};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

use super::listener::Socket;
use super::{App, Problem};
use crate::event::principal::Principal;
use crate::fanout::{
    Deflate, Dialect, Framing, Io, Link, NewConnection, Protocol, QuotaPermit, negotiate,
};

impl Io for TokioIo<hyper::upgrade::Upgraded> {}

/// Whether a header that is a list has this among its items.
pub(super) fn lists(headers: &HeaderMap, name: HeaderName, item: &str) -> bool {
    let mut items = headers
        .get_all(name)
        .into_iter()
        .flat_map(|value| value.to_str().unwrap_or_default().split(','));
    items.any(|listed| listed.trim().eq_ignore_ascii_case(item))
}

pub(super) fn is_requested(headers: &HeaderMap) -> bool {
    lists(headers, UPGRADE, "websocket")
}

/// The credential that a subscriber's request came with, and its place under the limit.
pub(super) fn admit(
    app: &App,
    request: &Request,
) -> Result<(Option<Arc<Principal>>, Option<QuotaPermit>), Problem> {
    if app.core.is_stopping() {
        return Err(Problem::unavailable("the hub is restarting; connect again"));
    }
    let principal = request.extensions().get::<Arc<Principal>>().cloned();
    let quota_permit =
        principal.as_deref().map(|principal| app.access.quota_permit(principal)).transpose();
    let quota_permit = quota_permit
        .map_err(|reason| Problem::new(StatusCode::TOO_MANY_REQUESTS, reason.message()))?;
    Ok((principal, quota_permit.flatten()))
}

pub(super) fn accept(
    app: &App,
    mut request: Request,
    dialect: Dialect,
    protocol: Arc<dyn Protocol>,
    opened: impl FnOnce(&mut Link) + Send + 'static,
) -> Result<Response, Problem> {
    let (upgrade, headers) = (request.extensions_mut().remove::<OnUpgrade>(), request.headers());
    let is_handshake = is_requested(headers)
        && lists(headers, CONNECTION, "upgrade")
        && lists(headers, SEC_WEBSOCKET_VERSION, "13");
    let Some((upgrade, key)) = upgrade.zip(headers.get(SEC_WEBSOCKET_KEY)).filter(|_| is_handshake)
    else {
        return Err(Problem::bad_request(
            "this route takes a WebSocket (version 13) over HTTP/1.1",
        ));
    };
    let offers =
        headers.get_all(SEC_WEBSOCKET_EXTENSIONS).into_iter().filter_map(|it| it.to_str().ok());
    let (deflate, agreed) = negotiate(offers).unzip();
    let framing = Framing::WebSocket(deflate.unwrap_or(Deflate::Off));
    let ((principal, quota_permit), core) = (admit(app, &request)?, app.core.clone());
    tokio::spawn(async move {
        let Ok(upgraded) = upgrade.await else { return };
        let (io, unread, place): (Box<dyn Io>, _, _) = match upgraded.downcast::<TokioIo<Socket>>()
        {
            Ok(parts) => {
                let Socket { io, place, .. } = parts.io.into_inner();
                (io, parts.read_buf.to_vec(), Some(place))
            }
            // The router is mounted in another program's server.
            Err(upgraded) => (Box::new(TokioIo::new(upgraded)), Vec::new(), None),
        };
        core.engine
            .attach(
                NewConnection {
                    io,
                    unread,
                    place,
                    dialect,
                    framing,
                    protocol,
                    principal,
                    quota_permit,
                },
                opened,
            )
            .await;
    });
    let proof = [(SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes()))];
    let switch = [(CONNECTION, "upgrade"), (UPGRADE, "websocket")];
    let agreed = agreed.map(|agreed| [(SEC_WEBSOCKET_EXTENSIONS, agreed)]);
    Ok((StatusCode::SWITCHING_PROTOCOLS, switch, proof, agreed, ()).into_response())
}
