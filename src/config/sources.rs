//! Where settings come from: overrides, then the environment, then a file.

use std::path::PathBuf;

use config::{Config, ConfigError, Environment, File, FileFormat};

use super::Settings;
use crate::SetupError;

#[derive(Clone, Default)]
pub(crate) struct Sources {
    pub(crate) file: Option<PathBuf>,
    pub(crate) reads_environment: bool,
    pub(crate) overrides: Vec<(String, String)>,
}

impl Sources {
    pub(crate) fn load(&self) -> Result<Settings, SetupError> {
        let mut builder = Config::builder();
        if let Some(path) = &self.file {
            let text = std::fs::read_to_string(path)
                .map_err(SetupError::io(format!("read {}", path.display())))?;
            builder = builder.add_source(File::from_str(&text, FileFormat::Toml));
        }
        if self.reads_environment {
            builder = builder.add_source(environment());
        }
        for (key, value) in &self.overrides {
            builder = builder
                .set_override(key, value.as_str())
                .map_err(|error| SetupError::setting(key, error))?;
        }
        let source =
            self.file.as_ref().map_or("settings".into(), |path| path.display().to_string());
        let config = builder
            .build()
            .map_err(|error| SetupError::setting(&source, without_excerpt(&error)))?;
        let settings: Settings = serde_path_to_error::deserialize(config).map_err(|error| {
            SetupError::setting(&error.path().to_string(), cause(error.inner()))
        })?;
        settings.check()?;
        Ok(settings)
    }
}

/// Other variables with the prefix belong to client commands, and to programs that they run.
fn environment() -> Environment {
    let is_setting = |name: &str| {
        name.contains("__")
            || ["TRACKSIDE_LISTEN", "TRACKSIDE_DATA_DIR", "TRACKSIDE_PUBLIC_URL"].contains(&name)
    };
    // An empty secret is a mistake, which must not turn access control off.
    let is_unset = |name: &str, value: &str| {
        value.is_empty() && !["TRACKSIDE_AUTH__SECRET", "TRACKSIDE_AUTH__JWKS_URL"].contains(&name)
    };
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    Environment::with_prefix("TRACKSIDE").prefix_separator("_").separator("__").source(Some(
        variables.filter(|(name, value)| is_setting(name) && !is_unset(name, value)).collect(),
    ))
}

/// The parser quotes the line at fault, which may hold a secret.
fn without_excerpt(error: &ConfigError) -> String {
    let text = error.to_string();
    let is_excerpt = |line: &str| {
        line.trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit()).starts_with('|')
    };
    text.lines().filter(|line| !line.is_empty() && !is_excerpt(line)).collect::<Vec<_>>().join(": ")
}

fn cause(error: &ConfigError) -> String {
    match error {
        ConfigError::At { error, .. } => cause(error),
        ConfigError::Type { expected, .. } => format!("it must be {expected}"),
        // The value may be a secret in the wrong place.
        ConfigError::Message(text) if text.starts_with("invalid type") => {
            format!("it must be {}", text.rsplit(", expected ").next().unwrap_or_default())
        }
        ConfigError::Message(text) if text.starts_with("enum ") => {
            let value = text.split_once("constructor ").unwrap_or_default().1;
            format!("{value:?} is not one of its values, which are in lower case")
        }
        other => other.to_string(),
    }
}
