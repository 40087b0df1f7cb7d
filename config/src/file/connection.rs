//! `tls`, `sasl`, `properties` and `registry`, which a `[[source]]` and a `[[cluster]]` both take.

use std::path::PathBuf;

use super::error::ConfigError;
use super::section::Section;
use super::text::Text;
use super::value::Value;
use crate::source::connection::{MECHANISM, MECHANISMS, OAUTHBEARER, PASSWORD, PROTOCOL, USER, choose};
use crate::source::{http_url, properties};
use crate::{Connection, OAuth, Registry, RegistryAuth};

type Result<T> = std::result::Result<T, ConfigError>;

pub(super) const KEYS: [&str; 4] = ["tls", "sasl", "properties", "registry"];

/// What the section says, on top of `inherited`.
pub(super) fn read_connection(section: &Section<'_>, mut inherited: Connection) -> Result<Connection> {
    let mut own = Connection::default();
    let (tls, sasl) = (read_tls(section, &mut own)?, section.section("sasl")?);
    if let Some(sasl) = &sasl {
        inherited.forget_login();
        inherited.oauth = read_sasl(sasl, &mut own)?;
    }
    if tls.is_some() {
        inherited.properties.retain(|(name, _)| !name.starts_with("ssl."));
    }
    let uses_sasl = sasl.is_some() || inherited.uses_sasl();
    if tls.is_some() || sasl.is_some() {
        inherited.set_protocol(tls.unwrap_or(inherited.uses_tls()), uses_sasl);
    }
    for (name, (value, place)) in section.by_name("properties", |value| Ok((value.secret()?, value.place.clone())))? {
        let (name, value) = properties::vet(&name, value).map_err(|error| place.error_hiding_value(error))?;
        let gainsays_tls = name == PROTOCOL && tls.is_some_and(|tls| tls != value.expose().ends_with("ssl"));
        if own.property(name).is_some() || gainsays_tls {
            return Err(place.error(format!("`{name}` is already given, by `tls`, `sasl` or a property: remove one")));
        }
        own.set(name, value);
    }
    for (name, value) in own.properties {
        inherited.set(&name, value);
    }
    inherited.check().map_err(|error| section.place.error(error))?;
    Ok(inherited)
}

/// Whether TLS is on, if the section says.
fn read_tls(section: &Section<'_>, connection: &mut Connection) -> Result<Option<bool>> {
    let Some(tls) = section.section_if_table("tls") else { return section.read("tls", Value::flag) };
    tls.check_keys(&["ca_file", "cert_file", "key_file", "key_password", "verify_hostname"])?;
    let names = ["ssl.ca.location", "ssl.certificate.location", "ssl.key.location"];
    for (name, path) in names.into_iter().zip(read_certificates(&tls)?) {
        path.into_iter().for_each(|path| connection.set(name, path.to_string_lossy()));
    }
    if let Some(password) = tls.read("key_password", Value::secret)? {
        connection.set("ssl.key.password", password);
    }
    if let Some(verify) = tls.read("verify_hostname", Value::flag)? {
        connection.set("ssl.endpoint.identification.algorithm", if verify { "https" } else { "none" });
    }
    Ok(Some(true))
}

/// The authority's certificate, the client's, and the client's key.
fn read_certificates(section: &Section<'_>) -> Result<[Option<PathBuf>; 3]> {
    let file = |key| section.text(key)?.map(|text| text.readable_file()).transpose();
    match [file("ca_file")?, file("cert_file")?, file("key_file")?] {
        [_, Some(_), None] => Err(section.missing("key_file")),
        [_, None, Some(_)] => Err(section.missing("cert_file")),
        files => Ok(files),
    }
}

fn read_sasl(sasl: &Section<'_>, connection: &mut Connection) -> Result<Option<OAuth>> {
    const BY_PASSWORD: [&str; 2] = ["user", "password"];
    const BY_CLIENT: [&str; 4] = ["token_url", "client_id", "client_secret", "scope"];
    sasl.check_keys(&[&["mechanism", "token"][..], &BY_PASSWORD, &BY_CLIENT].concat())?;
    let written = sasl.required_text("mechanism")?;
    let mechanism = choose("mechanism", &written.value, &MECHANISMS).map_err(|error| written.place.error(error))?;
    connection.set(MECHANISM, mechanism);
    if mechanism != OAUTHBEARER {
        sasl.refuse_keys(&[&["token"][..], &BY_CLIENT].concat(), &format!("with {mechanism}"))?;
        connection.set(USER, sasl.required_secret("user")?);
        connection.set(PASSWORD, sasl.required_secret("password")?);
        return Ok(None);
    }
    sasl.refuse_keys(&BY_PASSWORD, "with OAUTHBEARER")?;
    if let Some(url) = sasl.text("token_url")? {
        sasl.refuse_keys(&["token"], "with `token_url`")?;
        return Ok(Some(OAuth::ClientCredentials {
            url: http_url(&url.value).map_err(|error| url.place.error(error))?,
            client_id: sasl.required_text("client_id")?.value,
            client_secret: sasl.required_secret("client_secret")?,
            scope: sasl.text("scope")?.map(|scope| scope.value),
        }));
    }
    sasl.refuse_keys(&BY_CLIENT, "without `token_url`")?;
    Ok(Some(match sasl.section_if_table("token") {
        Some(token) => OAuth::TokenFile(token.secret_file()?.readable_file()?),
        None => OAuth::Token(sasl.required_secret("token")?),
    }))
}

pub(super) fn read_registry(section: &Section<'_>) -> Result<Option<Registry>> {
    let from_url = |url: Text| Registry::from_url(&url.value).map_err(|error| url.place.error(error));
    let Some(table) = section.section_if_table("registry") else {
        return section.text("registry")?.map(from_url).transpose();
    };
    table.check_keys(&["url", "user", "password", "token", "ca_file", "cert_file", "key_file"])?;
    let mut registry = from_url(table.required_text("url")?)?;
    if registry.auth.is_some() {
        table.refuse_keys(&["user", "password", "token"], "when the URL holds credentials")?;
    } else if let Some(token) = table.read("token", Value::secret)? {
        table.refuse_keys(&["user", "password"], "with `token`")?;
        registry.auth = Some(RegistryAuth::Bearer(token));
    } else if table.has("user") || table.has("password") {
        let (user, password) = (table.required_text("user")?.value, table.required_secret("password")?);
        registry.auth = Some(RegistryAuth::Basic { user, password });
    }
    [registry.ca_file, registry.cert_file, registry.key_file] = read_certificates(&table)?;
    if !registry.url.starts_with("https:") {
        table.refuse_keys(&["ca_file", "cert_file"], "unless the URL starts with https")?;
    }
    Ok(Some(registry))
}

#[cfg(test)]
mod tests;
