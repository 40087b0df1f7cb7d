//! The flags that say how to connect, and the same as keys of a `[[source]]`.
//!
//! No flag takes a secret. Each names the environment variable that holds one, and that name is all that is written.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rollhouse_config::is_variable_name;

use super::toml::{key, path_from, string, string_with_variables};

/// In the names of the librdkafka properties that hold secrets.
const SECRET_WORDS: [&str; 6] = ["password", "passphrase", "secret", "key.pem", "jaas", "oauthbearer.config"];

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectionFlags {
    /// Connect with TLS. Any of the next three flags implies it
    #[arg(long)]
    tls: bool,
    /// The certificate of the authority that signed the brokers'
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The client's certificate, for mutual TLS
    #[arg(long, value_name = "FILE", requires = "key_file")]
    cert_file: Option<PathBuf>,
    /// The client's private key
    #[arg(long, value_name = "FILE", requires = "cert_file")]
    key_file: Option<PathBuf>,
    /// The environment variable with that key's password
    #[arg(long, value_name = "NAME", requires = "key_file")]
    key_password_env: Option<String>,

    /// PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER
    #[arg(long, value_name = "NAME")]
    sasl_mechanism: Option<String>,
    /// The user, for PLAIN and SCRAM
    #[arg(long, value_name = "USER", requires = "sasl_mechanism")]
    sasl_user: Option<String>,
    /// The environment variable with that user's password
    #[arg(long, value_name = "NAME", default_value = "KAFKA_PASSWORD", requires = "sasl_user")]
    sasl_password_env: String,
    /// The environment variable with a token for OAUTHBEARER
    #[arg(long, value_name = "NAME", requires = "sasl_mechanism")]
    sasl_token_env: Option<String>,
    /// Where to get tokens for OAUTHBEARER instead
    #[arg(long, value_name = "URL", requires_all = ["sasl_mechanism", "client_id"])]
    token_url: Option<String>,
    /// The client to ask for them as
    #[arg(long, value_name = "ID", requires = "token_url")]
    client_id: Option<String>,
    /// The environment variable with that client's secret
    #[arg(long, value_name = "NAME", default_value = "KAFKA_CLIENT_SECRET", requires = "client_id")]
    client_secret_env: String,
    /// The scope to ask for
    #[arg(long, requires = "token_url")]
    scope: Option<String>,

    /// Any librdkafka property. May be repeated. Give a secret as '${NAME}'
    #[arg(long, short = 'X', value_name = "KEY=VALUE")]
    property: Vec<String>,

    /// The registry's user
    #[arg(long, value_name = "USER", requires = "registry")]
    registry_user: Option<String>,
    /// The environment variable with that user's password
    #[arg(long, value_name = "NAME", default_value = "REGISTRY_PASSWORD", requires = "registry_user")]
    registry_password_env: String,
    /// The environment variable with a bearer token for the registry
    #[arg(long, value_name = "NAME", requires = "registry")]
    registry_token_env: Option<String>,
    /// The certificate of the authority that signed the registry's
    #[arg(long, value_name = "FILE", requires = "registry")]
    registry_ca_file: Option<PathBuf>,
    /// The client's certificate for the registry
    #[arg(long, value_name = "FILE", requires_all = ["registry", "registry_key_file"])]
    registry_cert_file: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "registry_cert_file")]
    registry_key_file: Option<PathBuf>,
}

impl ConnectionFlags {
    /// The keys for the brokers, in a config that is at `config`.
    pub fn broker_keys(&self, config: &Path) -> Result<Vec<String>> {
        let mut tls = certificates([&self.ca_file, &self.cert_file, &self.key_file], config)?;
        tls.extend(self.key_password_env.as_deref().map(|name| secret("key_password", name)).transpose()?);
        let tls = if self.tls && tls.is_empty() { vec!["tls = true".to_owned()] } else { within("tls", tls) };
        Ok([tls, within("sasl", self.sasl()?), self.properties()?].concat())
    }

    pub fn registry_keys(&self, url: &str, config: &Path) -> Result<Vec<String>> {
        ensure!(
            !url.contains('@'),
            "leave the credentials out of --registry: use --registry-user and REGISTRY_PASSWORD"
        );
        let mut keys = vec![setting("url", url)];
        if let Some(user) = &self.registry_user {
            keys.extend([setting("user", user), secret("password", &self.registry_password_env)?]);
        }
        keys.extend(self.registry_token_env.as_deref().map(|name| secret("token", name)).transpose()?);
        keys.extend(certificates([&self.registry_ca_file, &self.registry_cert_file, &self.registry_key_file], config)?);
        Ok(if keys.len() == 1 { vec![setting("registry", url)] } else { within("registry", keys) })
    }

    fn sasl(&self) -> Result<Vec<String>> {
        let given = [
            ("mechanism", &self.sasl_mechanism),
            ("user", &self.sasl_user),
            ("token_url", &self.token_url),
            ("client_id", &self.client_id),
            ("scope", &self.scope),
        ];
        let secrets = [
            ("password", self.sasl_user.as_ref().map(|_| &self.sasl_password_env)),
            ("client_secret", self.client_id.as_ref().map(|_| &self.client_secret_env)),
            ("token", self.sasl_token_env.as_ref()),
        ];
        let given = given.into_iter().filter_map(|(name, value)| Some(Ok(setting(name, value.as_ref()?))));
        given.chain(secrets.into_iter().filter_map(|(name, variable)| Some(secret(name, variable?)))).collect()
    }

    fn properties(&self) -> Result<Vec<String>> {
        let line = |property: &String| {
            let (name, value) = property.split_once('=').context("write --property as KEY=VALUE")?;
            let is_secret = SECRET_WORDS.iter().any(|word| name.to_lowercase().contains(word));
            let is_variable =
                value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(is_variable_name);
            ensure!(
                is_variable || !is_secret,
                "{name} is a secret: put it in the environment, and give it as '${{NAME}}'"
            );
            Ok(format!("properties.{} = {}", key(name), string_with_variables(value)))
        };
        self.property.iter().map(line).collect()
    }
}

fn certificates(files: [&Option<PathBuf>; 3], config: &Path) -> Result<Vec<String>> {
    let given = ["ca_file", "cert_file", "key_file"].into_iter().zip(files);
    let given = given.filter_map(|(name, file)| Some((name, file.as_ref()?)));
    given.map(|(name, file)| Ok(format!("{name} = {}", path_from(config, file)?))).collect()
}

fn within(table: &str, keys: Vec<String>) -> Vec<String> {
    keys.iter().map(|line| format!("{table}.{line}")).collect()
}

fn setting(name: &str, value: &str) -> String {
    format!("{name} = {}", string(value))
}

fn secret(name: &str, variable: &str) -> Result<String> {
    ensure!(is_variable_name(variable), "for the {name}, give the name of an environment variable, not its value");
    ensure!(std::env::var_os(variable).is_some(), "put the {name} in the environment variable {variable}");
    Ok(format!("{name} = \"${{{variable}}}\""))
}
