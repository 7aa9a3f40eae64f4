//! The routes under `/v1`. GraphQL's queries call the same functions.

pub(super) mod alerts;
pub(super) mod events;
pub(super) mod hub;
pub(super) mod runs;
pub(super) mod trains;
pub(super) mod troubles;

pub(super) type Caller = axum::Extension<std::sync::Arc<crate::event::principal::Principal>>;
pub(super) type Answer<T> = Result<axum::Json<T>, super::Problem>;
