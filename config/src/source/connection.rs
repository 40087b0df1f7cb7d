//! How to reach brokers.

use std::path::PathBuf;

use rollhouse_sql::{ErrorKind, Result};

use crate::Secret;

pub(crate) const PROTOCOL: &str = "security.protocol";
pub(crate) const MECHANISM: &str = "sasl.mechanisms";
pub(crate) const USER: &str = "sasl.username";
pub(crate) const PASSWORD: &str = "sasl.password";

pub(crate) const PROTOCOLS: [&str; 4] = ["plaintext", "ssl", "sasl_plaintext", "sasl_ssl"];
pub(crate) const MECHANISMS: [&str; 4] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", OAUTHBEARER];
pub(crate) const OAUTHBEARER: &str = "OAUTHBEARER";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Connection {
    /// By librdkafka's names, each at most once, security included. None of them breaks exactly-once.
    pub properties: Vec<(String, Secret)>,
    pub oauth: Option<OAuth>,
}

/// Where an OAUTHBEARER token comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OAuth {
    Token(Secret),
    /// Read again at each refresh.
    TokenFile(PathBuf),
    ClientCredentials {
        url: String,
        client_id: String,
        client_secret: Secret,
        scope: Option<String>,
    },
}

impl Connection {
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().find(|(known, _)| known == name).map(|(_, value)| value.expose())
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<Secret>) {
        self.properties.retain(|(known, _)| known != name);
        self.properties.push((name.to_owned(), value.into()));
    }

    pub(crate) fn uses_tls(&self) -> bool {
        self.property(PROTOCOL).is_some_and(|protocol| protocol.ends_with("ssl"))
    }

    pub(crate) fn uses_sasl(&self) -> bool {
        self.property(PROTOCOL).is_some_and(|protocol| protocol.starts_with("sasl"))
    }

    pub(crate) fn set_protocol(&mut self, tls: bool, sasl: bool) {
        self.set(PROTOCOL, PROTOCOLS[usize::from(tls) + 2 * usize::from(sasl)]);
    }

    pub(crate) fn forget_login(&mut self) {
        self.properties.retain(|(name, _)| !name.contains("sasl."));
        self.oauth = None;
    }

    /// Refuses a login that is incomplete, and settings that librdkafka would ignore without a word.
    pub(crate) fn check(&self) -> Result<()> {
        let has = |prefix: &str| self.properties.iter().any(|(name, _)| name.starts_with(prefix));
        let has_token = self.oauth.is_some() || has("enable.sasl.oauthbearer.unsecure.jwt");
        let mistake = match self.property(MECHANISM) {
            _ if has("ssl.") && !self.uses_tls() => "there are TLS settings, but TLS is off: turn it on",
            _ if !self.uses_sasl() && has("sasl.") => {
                "there are SASL settings, but the security protocol has no SASL: use sasl_ssl or sasl_plaintext"
            }
            _ if !self.uses_sasl() => return Ok(()),
            None => "SASL needs a mechanism: give PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER",
            Some(OAUTHBEARER) if !has_token => {
                "OAUTHBEARER needs a token: give one in the `sasl` of a [[source]] or a [[cluster]]"
            }
            Some(OAUTHBEARER) => return Ok(()),
            Some(_) if has(USER) && has(PASSWORD) => return Ok(()),
            Some(_) => "this SASL mechanism needs a user and a password: give both",
        };
        Err(ErrorKind::Invalid.error(mistake))
    }
}

/// The one of `choices` that is meant, in any case. The error leaves the value out, since it sits beside secrets.
pub(crate) fn choose(what: &str, value: &str, choices: &[&'static str]) -> Result<&'static str> {
    let chosen = choices.iter().copied().find(|choice| choice.eq_ignore_ascii_case(value));
    chosen.ok_or_else(|| ErrorKind::Unsupported.error(format!("`{what}` must be one of {}", choices.join(", "))))
}
