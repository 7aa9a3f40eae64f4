//! `trackside test-webhook`.

use anyhow::{Context, anyhow};

use super::flags::HubFlags;
use super::terminal::{inert, print};

#[derive(clap::Args)]
pub(super) struct Flags {
    /// Its name in the settings
    name: String,
    #[command(flatten)]
    hub: HubFlags,
}

pub(super) async fn test(Flags { name, hub }: Flags) -> anyhow::Result<()> {
    let alerts = hub.settings()?.alerts()?;
    let names: Vec<_> = alerts.webhooks().map(|webhook| &webhook.name).collect();
    let webhook = alerts.webhooks().find(|webhook| webhook.name == name);
    let webhook = webhook
        .with_context(|| format!("no webhook is named {name:?}; the settings have {names:?}"))?;
    webhook
        .send_test()
        .await
        .map_err(|why| anyhow!("the test message was not delivered: {why}"))?;
    Ok(print(format_args!("{} has accepted a test message.", inert(&name)))?)
}
