//! The flags that several commands share.

use std::path::PathBuf;

use crate::config::{Settings, Sources};
use crate::{Client, SetupError};

#[derive(clap::Args)]
pub(super) struct HubFlags {
    /// The address to listen on [default: 127.0.0.1:7400]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Use Redis as the bus: redis://, rediss://, redis+sentinel:// or redis+cluster://
    #[arg(long, value_name = "URL")]
    redis: Option<String>,
    /// Use RabbitMQ as the bus, as Trax does
    #[arg(long, value_name = "URL")]
    amqp: Option<String>,
    /// Keep the record here: postgres:// or sqlite:// [default: SQLite in the data directory]
    #[arg(long, value_name = "URL")]
    database: Option<String>,
    /// Where the hub keeps its files [default: ./trackside-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<String>,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE", env = "TRACKSIDE_CONFIG")]
    config: Option<PathBuf>,
    /// Listen beyond loopback though there are no `auth` settings: anyone may do anything
    #[arg(long)]
    allow_anonymous: bool,
}

impl HubFlags {
    pub(super) fn settings(self) -> Result<Settings, SetupError> {
        let given = [
            ("listen", self.listen),
            ("bus.redis", self.redis),
            ("bus.amqp", self.amqp),
            ("record.database", self.database),
            ("data_dir", self.data_dir),
            ("auth.allow_anonymous", self.allow_anonymous.then(|| "true".into())),
        ];
        let overrides =
            given.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
        Sources { file: self.config, reads_environment: true, overrides }.load()
    }
}

#[derive(clap::Args)]
pub(super) struct ClientFlags {
    /// The hub's URL
    #[arg(
        long,
        value_name = "URL",
        env = "TRACKSIDE_HUB",
        default_value = "http://127.0.0.1:7400",
        hide_env_values = true
    )]
    hub: String,
    /// A token or an API key
    #[arg(long, env = "TRACKSIDE_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl ClientFlags {
    pub(super) fn client(&self) -> Result<Client, SetupError> {
        Ok(self.token.iter().fold(Client::new(&self.hub)?, Client::token))
    }
}

pub(super) fn tag(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write KEY=VALUE")?;
    Ok((key.into(), value.into()))
}
