//! Where a worker's streams go: a hub's URL, or a hub in its process.

use async_trait::async_trait;

use crate::event::Text;
use crate::event::stream::{Append, Opening};

pub(crate) enum SinkError {
    /// The same may work later.
    Unreachable(String),
    /// The attempt's start may still be on its way.
    TooEarly(String),
    Refused(String),
}

#[async_trait]
pub(crate) trait StreamSink: Send + Sync {
    async fn open(&self, run: &Text, name: &Text, opening: Opening) -> Result<(), SinkError>;

    async fn append(&self, run: &Text, name: &Text, append: Append) -> Result<(), SinkError>;
}
