//! Where a worker's messages go: its own links, or a hub in its process.

use std::sync::Arc;

use tokio::sync::{broadcast, oneshot};

use crate::event::{Event, Message, Text};

/// Resolves once an event is committed, and fails if it will not be soon.
pub(crate) type Receipt = oneshot::Receiver<()>;

/// No method waits.
pub(crate) trait EventSink: Send + Sync {
    /// Records and broadcasts a message that no run waits for.
    fn send(&self, message: Message);

    /// Begins to record a start or an outcome. There is a receipt if one is worth waiting for.
    fn commit(&self, event: &Arc<Event>) -> Option<Receipt>;

    /// Broadcasts an event that has been given to [`Self::commit`].
    fn broadcast(&self, event: Arc<Event>, is_recorded: bool);

    /// The ids of runs that are asked to stop. One that is missed comes again with a heartbeat.
    fn cancellations(&self) -> broadcast::Receiver<Text>;
}
