//! `cargo bench -- [--quick] [SCENARIO]...`. See docs/performance.md.

mod crowd;
mod dialect;
mod events;
mod load;
mod report;
mod rig;
mod scenarios;
mod tally;

use clap::{Parser, ValueEnum};

use crate::scenarios::Scenario;

/// Measures the hub, the record and the worker. It fails if a delivery is lost, repeated or out
/// of order, and only reports a missed target.
#[derive(Parser)]
#[command(name = "cargo bench --", bin_name = "cargo bench --")]
struct Flags {
    /// All of them, if none is named
    scenarios: Vec<Scenario>,
    /// One short round of each, for a first look
    #[arg(long)]
    quick: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Flags { scenarios, quick, .. } = Flags::parse();
    let rig = rig::Rig::new(quick)?;
    let chosen = if scenarios.is_empty() { Scenario::value_variants() } else { &scenarios };
    for scenario in chosen {
        let help = scenario.to_possible_value().expect("no scenario is hidden");
        println!("\n{}: {}", help.get_name(), help.get_help().expect("each has a comment"));
        rig.take_last_core()?;
        // Dropping the set ends the scenario's subscribers.
        tokio::task::LocalSet::new().run_until(scenario.run(&rig)).await?;
    }
    Ok(())
}
