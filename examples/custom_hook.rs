//! A hook that times junctions and raises an alarm when a run fails. It needs no service:
//! `cargo run --example custom_hook`

use std::future::ready;

use trackside::{BoxError, Bus, Event, Hook, HookResult, Worker};

struct Watchman;

impl Hook for Watchman {
    async fn on_junction(&self, event: &Event) -> HookResult {
        let junction = event.junction().ok_or("the event has no junction")?;
        if let Some(duration) = junction.duration() {
            println!("{}: {} took {duration:?}", event.external_id(), junction.name());
        }
        Ok(())
    }

    async fn on_failed(&self, event: &Event) -> HookResult {
        let reason = event.failure_reason().unwrap_or("no reason");
        println!("ALARM: {} failed: {reason}", event.external_id());
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    // No hub listens to this bus. Hooks run all the same.
    let worker = Worker::builder().bus(Bus::in_process()).hook(Watchman).build()?;
    for (id, amount) in [("order-1", "42"), ("order-2", "forty-two")] {
        let result = worker
            .train("ReadOrder")
            .id(id)
            .run(|run| async move { run.junction("Parse", ready(amount.parse::<u32>())).await })
            .await;
        println!("{id} gave {result:?}");
    }
    worker.shutdown().await;
    Ok(())
}
