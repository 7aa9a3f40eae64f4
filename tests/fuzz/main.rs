//! A fuzzer for the parsers that we wrote; `run` builds it. Their files are included by path, so
//! that the rest of the product need not be compiled. The main manifest lists this as an example,
//! so that rustfmt and Clippy see it.

#![cfg_attr(fuzzing, no_main)]
#![allow(dead_code, unused_imports, unexpected_cfgs)]

#[path = "../../src/repository/search/aql.rs"]
mod aql;
mod checks;
#[path = "../../src/repository/search/criteria.rs"]
mod criteria;
#[path = "../../src/fanout/deflate.rs"]
mod deflate;
#[path = "../../src/error.rs"]
mod error;
#[path = "../../src/event/mod.rs"]
mod event;
#[path = "../../src/server/artifactory/property_list.rs"]
mod property_list;
#[path = "../../src/queue/mod.rs"]
mod queue;
#[path = "../../src/replica/mod.rs"]
mod replica;
#[path = "../../src/alerts/rules/schedule.rs"]
mod schedule;
#[path = "../../src/cli/run/screen.rs"]
mod screen;
#[path = "../../src/server/graphql/screening.rs"]
mod screening;
#[path = "../../src/setting.rs"]
mod setting;
#[path = "../../src/bus/signature.rs"]
mod signature;
#[path = "../../src/fanout/websocket.rs"]
mod websocket;

use std::sync::LazyLock;

use error::SetupError;

static CHECK: LazyLock<fn(&[u8])> =
    LazyLock::new(|| checks::named(&std::env::var("PARSER").unwrap_or_default()));

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| CHECK(bytes));

// What `screening` needs of its parent module.
#[derive(Clone, Copy)]
struct GraphQlLimits {
    complexity: usize,
}

fn invalid(message: impl Into<String>) -> Vec<async_graphql::ServerError> {
    vec![async_graphql::ServerError::new(message, None)]
}
