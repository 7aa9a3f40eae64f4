//! A refusal, as RFC 9457 or as Artifactory writes it.

use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::query::QueryError;
use crate::record::{Refusal, StoreError};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(super) struct Problem {
    r#type: &'static str,
    title: &'static str,
    pub(super) status: u16,
    /// Names the field, line or limit at fault.
    pub(super) detail: String,
}

impl Problem {
    pub(super) fn new(status: StatusCode, detail: impl ToString) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self { r#type: "about:blank", title, status: status.as_u16(), detail: detail.to_string() }
    }

    pub(super) fn bad_request(detail: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(super) fn forbidden(detail: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub(super) fn not_found(detail: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub(super) fn unavailable(detail: impl ToString) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Unavailable(why) | StoreError::Full(why) => {
                Self::unavailable(format!("the record cannot be used now; try again ({why})"))
            }
            StoreError::Data(why) => {
                Self::new(StatusCode::UNPROCESSABLE_ENTITY, format!("the record refused it: {why}"))
            }
        }
    }
}

impl From<QueryError> for Problem {
    fn from(error: QueryError) -> Self {
        match error {
            QueryError::Invalid(why) => Self::bad_request(why),
            QueryError::NoSuchRun => Self::not_found(error),
            QueryError::Store(error) => error.into(),
        }
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Forbidden(why) => Self::forbidden(why),
            Refusal::Store(error) => error.into(),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        let json = ([(CONTENT_TYPE, "application/problem+json")], axum::Json(&self));
        let mut response = (status, json).into_response();
        let advice = match status {
            StatusCode::UNAUTHORIZED => Some((WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((RETRY_AFTER, "1"))
            }
            _ => None,
        };
        response
            .headers_mut()
            .extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response.extensions_mut().insert(self);
        response
    }
}

/// How a request's refusal is written.
#[derive(Clone, Copy)]
pub(super) enum Format {
    Rfc9457,
    Artifactory { is_for_browser: bool },
}

impl Format {
    pub(super) fn of(request: &Request) -> Self {
        // Every browser sends this header, and would meet a Basic challenge with a dialog of its own.
        let is_for_browser = request.headers().contains_key(axum::http::header::ACCEPT_LANGUAGE);
        match request.uri().path().starts_with("/artifactory/") {
            true => Self::Artifactory { is_for_browser },
            false => Self::Rfc9457,
        }
    }

    pub(super) fn apply(self, mut response: Response) -> Response {
        let Self::Artifactory { is_for_browser } = self else { return response };
        if !is_for_browser && response.status() == StatusCode::UNAUTHORIZED {
            let headers = response.headers_mut();
            headers
                .insert(WWW_AUTHENTICATE, HeaderValue::from_static(r#"Basic realm="Trackside""#));
            headers.append(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if let Some(Problem { status, detail, .. }) = response.extensions_mut().remove() {
            let errors = serde_json::json!({ "errors": [{ "status": status, "message": detail }] });
            *response.body_mut() = errors.to_string().into();
            response.headers_mut().remove(CONTENT_LENGTH);
            response
                .headers_mut()
                .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        response
    }
}
