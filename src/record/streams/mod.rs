//! Runs' streams. Each is a row with its latest bytes, and pieces that hold the earlier ones.

#[cfg(feature = "hub")]
mod read;
pub(super) mod rows;
#[cfg(feature = "hub")]
mod write;

#[cfg(feature = "hub")]
pub(crate) use write::{Change, Committed, Done, Limits, Order, Refusal, StreamWriter};
