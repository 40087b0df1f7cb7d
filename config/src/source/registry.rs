//! How to reach a schema registry.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use rollhouse_sql::{ErrorKind, Result};
use url::Url;

use crate::Secret;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Registry {
    /// With no credentials in it, and no `/` at its end.
    pub url: String,
    pub auth: Option<RegistryAuth>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RegistryAuth {
    Basic { user: String, password: Secret },
    Bearer(Secret),
}

impl Registry {
    /// Reads `http[s]://[user:password@]host[:port][/path]`. No error repeats any of it.
    pub fn from_url(written: &str) -> Result<Self> {
        // Generated passwords hold `/`, `+` and `@`, and are pasted unescaped, so only the last `@` ends one.
        let (scheme, rest) = written.trim().split_once("://").unwrap_or_default();
        let (credentials, address) = rest.rsplit_once('@').map_or((None, rest), |(left, right)| (Some(left), right));
        let url = http_url(&format!("{scheme}://{address}"))?;
        if url.contains(['?', '#']) {
            return Err(ErrorKind::Invalid.error("a registry's URL ends with its path: remove what follows that"));
        }
        let decoded = |text| percent_decode_str(text).decode_utf8().unwrap_or(text.into()).into_owned();
        let auth = credentials.map(|credentials| {
            let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
            RegistryAuth::Basic { user: decoded(user), password: Secret::new(decoded(password)) }
        });
        Ok(Self { url: url.trim_end_matches('/').to_owned(), auth, ca_file: None, cert_file: None, key_file: None })
    }
}

/// A URL that is safe to show, in its normal form.
pub(crate) fn http_url(written: &str) -> Result<String> {
    if written.contains('@') {
        return Err(ErrorKind::Invalid.error("this URL cannot hold credentials: give them under their own keys"));
    }
    let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host());
    url.map(String::from)
        .ok_or_else(|| ErrorKind::Invalid.error("this is not an HTTP URL: write it like https://host:port/path"))
}
