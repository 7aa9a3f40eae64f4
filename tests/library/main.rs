//! The library, through its public API alone. These tests need Redis and PostgreSQL:
//! `node tests/support/with-services.js cargo test`.

mod cancellation;
mod client;
mod embedding;
mod handles;
mod hooks;
mod layers;
mod logs;
mod outcomes;
mod output_rules;
mod reporting;
mod retries;
mod setup;
mod stopping;
mod support;
