//! Clients that sources with the same settings share.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// A client lasts only while it is in use, so one that is made again reads its certificates again.
pub struct Pool<Settings, Client>(Mutex<Vec<(Settings, Weak<Client>)>>);

impl<Settings, Client> Default for Pool<Settings, Client> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Settings: PartialEq, Client> Pool<Settings, Client> {
    pub fn get(
        &self,
        settings: Settings,
        make: impl FnOnce(&Settings) -> Result<Client, String>,
    ) -> Result<Arc<Client>, String> {
        let mut clients = self.0.lock();
        clients.retain(|(_, client)| client.strong_count() > 0);
        if let Some(client) = clients.iter().filter(|(own, _)| *own == settings).find_map(|(_, weak)| weak.upgrade()) {
            return Ok(client);
        }
        let client = Arc::new(make(&settings)?);
        clients.push((settings, Arc::downgrade(&client)));
        Ok(client)
    }
}
