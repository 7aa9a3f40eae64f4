//! `trackside check`. It leaves everything as it was.

use std::process::ExitCode;
use std::sync::Arc;

use tokio::sync::Notify;

use super::flags::HubFlags;
use super::serve;
use super::terminal::{inert, print};
use crate::alerts::delivery::Destination;
use crate::bus::{Listener, Topic};
use crate::config::Settings;
use crate::event::{InstanceId, Message};
use crate::record::Store;

type Finding = anyhow::Result<String>;

pub(super) async fn check(flags: HubFlags) -> anyhow::Result<ExitCode> {
    let settings = flags.settings()?;
    let mut status = ExitCode::SUCCESS;
    let mut report = |what: &str, finding: Finding| match finding {
        Ok(found) => print(format_args!("ok    {what}: {}", inert(&found))),
        Err(error) => {
            status = ExitCode::FAILURE;
            print(format_args!("FAIL  {what}: {}", inert(&format!("{error:#}"))))
        }
    };
    report(
        "settings",
        serve::log_filter(&settings.log).map(|_| "valid".into()).map_err(Into::into),
    )?;
    report("listener", listener(&settings).await)?;
    report("access", access(&settings).await)?;
    report("data directory", data_directory(&settings))?;
    report("bus", bus(&settings).await)?;
    report("record", record(&settings).await)?;
    report("artifacts", artifacts(&settings).await)?;
    report("federation", federation(&settings))?;
    report("alerts", alerts(&settings).await)?;
    Ok(status)
}

async fn listener(settings: &Settings) -> Finding {
    serve::address(settings).await?;
    settings.listener()?;
    Ok(settings.own_url())
}

async fn access(settings: &Settings) -> Finding {
    let access = settings.access()?;
    match access.check_provider().await {
        Some(Ok(0)) => anyhow::bail!("auth.oidc.issuer has no key that can be used"),
        Some(Err(why)) => anyhow::bail!(why),
        _ => {}
    }
    match access.check_jwks().await {
        Some(Ok(0)) => anyhow::bail!("auth.jwks_url has no key that can be used"),
        Some(Ok(keys)) => Ok(format!("on, with {keys} keys from auth.jwks_url")),
        Some(Err(why)) => anyhow::bail!("cannot fetch auth.jwks_url: {why}"),
        None if settings.auth.is_on() => Ok("on".into()),
        None => Ok("off, so anyone who can connect may do anything".into()),
    }
}

fn data_directory(settings: &Settings) -> Finding {
    let folder = std::path::absolute(&settings.data_dir)?;
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    let written = tempfile::tempfile_in(existing).map(|_| folder.display().to_string());
    written.map_err(|error| anyhow::anyhow!("cannot write in {}: {error}", existing.display()))
}

async fn bus(settings: &Settings) -> Finding {
    let Some(bus) = settings.bus()? else { return Ok("in-process".into()) };
    let transport = bus.open()?;
    let answer = async {
        let heard = Arc::new(Heard(Notify::new()));
        tokio::select! {
            () = heard.0.notified() => {}
            ended = transport.listen(Topic::Events, heard.clone()) => ended?,
        }
        // A heartbeat for no run changes nothing.
        transport
            .connect()
            .await?
            .publish(&[Message::empty_heartbeat()], &InstanceId::random())
            .await
    };
    answer.await.map_err(|error| anyhow::anyhow!("cannot use {}: {error}", transport.name()))?;
    Ok(format!("{} answers", transport.name()))
}

struct Heard(Notify);

impl Listener for Heard {
    fn alive(&self) {
        self.0.notify_one();
    }

    fn message(&self, _: Result<&[u8], &str>) {}
}

async fn artifacts(settings: &Settings) -> Finding {
    let database = settings.record.database.as_ref().map(|url| &*url.0);
    let known = Store::sample_objects(database, &settings.data_dir).await;
    Ok(settings.artifacts.probe(&settings.data_dir, known).await?.into())
}

fn federation(settings: &Settings) -> Finding {
    let setup = settings.federation()?;
    Ok(match setup.options.secret {
        Some(_) => format!("on, as {}", setup.public_url),
        None => "off, since federation.secret is not set".into(),
    })
}

/// It sends webhooks nothing, since that could page someone.
async fn alerts(settings: &Settings) -> Finding {
    let alerts = settings.alerts()?;
    let names: Vec<_> = alerts.webhooks().map(|webhook| webhook.name.as_str()).collect();
    let mut found = match names.is_empty() {
        true => "no webhooks, so alerts show only on the dashboard".into(),
        false => format!("webhooks {}; `trackside test-webhook` tries one", names.join(", ")),
    };
    for destination in &alerts.destinations {
        if let Destination::Collector(collector) = &**destination {
            collector
                .probe()
                .await
                .map_err(|why| anyhow::anyhow!("cannot use otlp.endpoint: {why}"))?;
            found.push_str("; otlp.endpoint answers");
        }
    }
    Ok(found)
}

async fn record(settings: &Settings) -> Finding {
    let database = settings.record.database.as_ref().map(|url| &*url.0);
    Ok(match Store::probe(database, &settings.data_dir).await? {
        0 => "empty; a hub sets it up when it starts".into(),
        version => format!("schema version {version}"),
    })
}
