//! `[[cluster]]`: the only way in which a configured secret gets to a table that SQL made.
//!
//! Invariant: whatever the SQL says, a cluster's secrets go only to its own brokers and its own registry, and only
//! under its own protocol and mechanism.

use rollhouse_sql::{ErrorKind, Result};

use super::connection::PASSWORD;
use super::{Address, Connection, Registry, Source};

#[derive(Clone, Debug)]
pub(crate) struct Cluster {
    pub brokers: Vec<Address>,
    pub connection: Connection,
    pub registry: Option<Registry>,
}

impl Cluster {
    /// The cluster that has every one of the source's brokers.
    pub fn of<'a>(source: &Source, clusters: &'a [Self]) -> Option<&'a Self> {
        clusters.iter().find(|cluster| source.addresses().all(|address| cluster.brokers.contains(&address)))
    }

    /// Fills in what a Kafka table's settings leave out.
    pub fn complete(&self, source: &mut Source) -> Result<()> {
        let has_own_login = source.connection.property(PASSWORD).is_some();
        let mut connection = self.connection.clone();
        if has_own_login {
            connection.forget_login();
        }
        for (name, value) in &source.connection.properties {
            if !has_own_login && connection.property(name).is_some_and(|given| given != value.expose()) {
                return Err(ErrorKind::Invalid.error(format!(
                    "its settings give another `{name}` than the [[cluster]] of its brokers: remove that setting, \
                     or give the table a login of its own"
                )));
            }
            connection.set(name, value.clone());
        }
        source.connection = connection;

        let is_meant = |shared: &&Registry| source.registry.as_ref().is_none_or(|own| own.url == shared.url);
        if let Some(shared) = self.registry.as_ref().filter(is_meant).filter(|_| source.needs_registry()) {
            let auth = source.registry.take().and_then(|own| own.auth).or_else(|| shared.auth.clone());
            source.registry = Some(Registry { auth, ..shared.clone() });
        }
        Ok(())
    }
}
