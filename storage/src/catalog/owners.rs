//! Which files on shared disks are this data directory's own. A copy of a data directory names the original's files
//! too, and must not remove them, so an owner id belongs to the one directory in which it was made.

use super::Catalog;
use crate::Result;

/// The ids under which this directory may remove files. It writes under the first.
#[derive(Clone, Default)]
pub(crate) struct Owners(Vec<String>);

impl Owners {
    pub fn of_new_files(&self) -> Option<&str> {
        self.0.first().map(String::as_str)
    }

    pub fn include(&self, location: &str) -> bool {
        location.split_once('/').is_some_and(|(owner, _)| self.0.iter().any(|own| own == owner))
    }
}

impl Catalog {
    /// `home` tells the directory from its copies. With `adopt`, it takes over the ids of those that it came from.
    pub async fn claim_owners(&mut self, home: &str, adopt: bool) -> Result<Owners> {
        if adopt {
            self.execute(sqlx::query("UPDATE owners SET home = $1").bind(home)).await?;
        }
        let query = sqlx::query_scalar("SELECT id FROM owners WHERE home = $1 ORDER BY id").bind(home);
        let mut ids: Vec<String> = query.fetch_all(self.connection().await?).await?;
        if ids.is_empty() {
            let id = uuid::Uuid::new_v4().to_string();
            self.execute(sqlx::query("INSERT INTO owners VALUES ($1, $2)").bind(&id).bind(home)).await?;
            ids.push(id);
        }
        Ok(Owners(ids))
    }
}
