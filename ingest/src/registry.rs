//! A client of Confluent's schema registry.
//!
//! Only the registry's own word that a schema does not exist condemns a message. Any other failure, even a 404, may
//! come from a proxy or a wrong address, and is an outage.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use quick_cache::sync::Cache;
use reqwest::header::ACCEPT;
use reqwest::{Certificate, Client, Identity, StatusCode, Url};
use rollhouse_config::{Registry, RegistryAuth};
use rollhouse_formats::{RegistrySchema, SchemaId, SchemaKind};
use serde::Deserialize;

use crate::http;

const CACHED_SCHEMAS: usize = 1024;
const MAX_REFERENCES: usize = 1000;
const SCHEMA_NOT_FOUND: u32 = 40403;

/// A schema, or why there is none.
pub type Verdict = Result<Arc<RegistrySchema>, String>;

pub struct RegistryClient {
    url: Url,
    auth: Option<RegistryAuth>,
    client: Client,
    /// An id's schema never changes. That one is absent is not kept, as it may yet be registered.
    cache: Cache<SchemaId, Arc<RegistrySchema>>,
}

#[derive(Deserialize)]
struct Registered {
    schema: String,
    #[serde(rename = "schemaType")]
    kind: Option<String>,
    references: Option<Vec<Reference>>,
}

#[derive(Clone, Deserialize, PartialEq, Eq, Hash)]
struct Reference {
    name: String,
    subject: String,
    version: i32,
}

#[derive(Deserialize)]
struct Refusal {
    error_code: u32,
}

/// The error is an outage.
pub async fn look_up(registry: Option<&RegistryClient>, id: SchemaId) -> Result<Verdict, String> {
    let registry = registry.ok_or_else(|| format!("a message names schema {id}; give the source a registry"))?;
    registry
        .schema(id)
        .await
        .map_err(|cause| format!("cannot get schema {id} from the registry at {}: {cause}", registry.url))
}

impl RegistryClient {
    pub fn new(registry: &Registry) -> Result<Self, String> {
        let url = Url::parse(&registry.url).map_err(|error| format!("the registry's URL is not valid: {error}"))?;
        let client = http_client(registry, &url)
            .map_err(|cause| format!("cannot set up the connection to the registry at {url}: {cause}"))?;
        Ok(Self { url, auth: registry.auth.clone(), client, cache: Cache::new(CACHED_SCHEMAS) })
    }

    async fn schema(&self, id: SchemaId) -> Result<Verdict, String> {
        if let Some(schema) = self.cache.get(&id) {
            return Ok(Ok(schema));
        }
        let by = match id {
            // The registry's ids are signed, so it cannot even parse a larger one to say that it has none such.
            SchemaId::Number(number) if i32::try_from(number).is_err() => {
                return Ok(Err("no registry has an id so large".into()));
            }
            SchemaId::Number(_) => "ids",
            SchemaId::Guid(_) => "guids",
        };
        let Some(registered) = self.get(&["schemas", by, &id.to_string()], None).await? else {
            return Ok(Err(format!("the registry at {} says that it does not exist", self.url)));
        };
        let kind = match registered.kind.as_deref() {
            None | Some("AVRO") => SchemaKind::Avro,
            Some("PROTOBUF") => SchemaKind::Protobuf,
            Some("JSON") => SchemaKind::Json,
            Some(_) => return Err("its type is none of AVRO, PROTOBUF and JSON".into()),
        };
        let references = self.referenced(registered.references.unwrap_or_default()).await?;
        let schema = Arc::new(RegistrySchema { kind, text: registered.schema, references });
        self.cache.insert(id, schema.clone());
        Ok(Ok(schema))
    }

    /// Each schema that `direct` leads to, once, after those that it uses.
    async fn referenced(&self, direct: Vec<Reference>) -> Result<Vec<(String, String)>, String> {
        let (mut ordered, mut seen) = (Vec::new(), HashSet::new());
        // An entry has its text once its own references are above it.
        let mut stack: Vec<(Reference, Option<String>)> = direct.into_iter().rev().map(|used| (used, None)).collect();
        while let Some((reference, text)) = stack.pop() {
            if let Some(text) = text {
                ordered.push((reference.name, text));
            } else if seen.insert(reference.clone()) {
                if seen.len() > MAX_REFERENCES {
                    return Err(format!("it refers to more than {MAX_REFERENCES} other schemas"));
                }
                let Reference { subject, version, .. } = &reference;
                // Old messages outlive the soft deletion of what their schema uses.
                let found =
                    self.get(&["subjects", subject, "versions", &version.to_string()], Some("deleted=true")).await;
                let registered = found
                    .and_then(|found| found.ok_or_else(|| "it does not exist".into()))
                    .map_err(|cause| format!("it refers to version {version} of subject {subject:?}, and {cause}"))?;
                stack.push((reference, Some(registered.schema)));
                stack.extend(registered.references.unwrap_or_default().into_iter().rev().map(|used| (used, None)));
            }
        }
        Ok(ordered)
    }

    /// `None` if the registry says that there is no such schema. No error quotes a body, which may echo the request.
    async fn get(&self, path: &[&str], query: Option<&str>) -> Result<Option<Registered>, String> {
        let mut url = self.url.clone();
        url.path_segments_mut().map_err(|()| "its URL can have no path")?.pop_if_empty().extend(path);
        url.set_query(query);
        let request = self.client.get(url).header(ACCEPT, "application/vnd.schemaregistry.v1+json, application/json");
        let request = match &self.auth {
            Some(RegistryAuth::Basic { user, password }) => request.basic_auth(user, Some(password.expose())),
            Some(RegistryAuth::Bearer(token)) => request.bearer_auth(token.expose()),
            None => request,
        };
        let (status, body) = http::send(request).await?;
        if status == StatusCode::OK {
            let not_a_schema = |_| format!("it answered {status}, but not with a schema; check the registry's URL");
            return serde_json::from_slice(&body).map(Some).map_err(not_a_schema);
        }
        match (status, serde_json::from_slice(&body).ok().map(|refusal: Refusal| refusal.error_code)) {
            (StatusCode::NOT_FOUND, Some(SCHEMA_NOT_FOUND)) => Ok(None),
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => {
                Err(format!("it answered {status}; check the registry's credentials"))
            }
            (StatusCode::NOT_FOUND, None | Some(404)) => Err(format!("it answered {status}; check the registry's URL")),
            (_, Some(code)) => Err(format!("it answered {status}, with error code {code}")),
            (_, None) => Err(format!("it answered {status}")),
        }
    }
}

fn http_client(registry: &Registry, url: &Url) -> Result<Client, String> {
    let read = |path: &Path| fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()));
    let mut builder = http::client_for(url);
    if let Some(path) = &registry.ca_file {
        let authorities = Certificate::from_pem_bundle(&read(path)?).ok().filter(|found| !found.is_empty());
        builder =
            builder.tls_certs_only(authorities.ok_or_else(|| format!("{} holds no PEM certificate", path.display()))?);
    }
    if let Some((certificate, key)) = registry.cert_file.as_ref().zip(registry.key_file.as_ref()) {
        let identity = Identity::from_pkcs8_pem(&read(certificate)?, &read(key)?).map_err(|_| {
            format!(
                "{} must hold a PEM certificate, and {} its key as `openssl pkcs8 -topk8 -nocrypt` writes it",
                certificate.display(),
                key.display()
            )
        })?;
        builder = builder.identity(identity);
    }
    builder.build().map_err(http::explain)
}
