//! A file that holds room for the catalog, so that a full disk cannot stop the very commits that would free it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::disk::Space;
use crate::{Error, Result};

const MOST_BYTES: u64 = 4 << 20;
/// On a very small disk it takes no more than one part in this many.
const SHARE_OF_DISK: u64 = 32;

pub(super) struct Reserve {
    path: PathBuf,
    bytes: u64,
    is_held: bool,
}

impl Reserve {
    pub fn beside(catalog: &Path) -> Self {
        let path = catalog.with_file_name("reserve");
        let bytes = Space::at(&path).map_or(MOST_BYTES, |space| MOST_BYTES.min(space.total_bytes / SHARE_OF_DISK));
        Self { is_held: fs::metadata(&path).is_ok_and(|file| file.len() == bytes), path, bytes }
    }

    /// If this fails, it still holds what room there was.
    pub async fn hold(&mut self) -> Result<()> {
        if !self.is_held {
            let written = tokio::fs::write(&self.path, vec![0; self.bytes as usize]).await;
            written.map_err(|error| Error::unavailable(format_args!("write {}", self.path.display()), error))?;
            self.is_held = true;
        }
        Ok(())
    }

    /// Follow it with `hold` once the catalog has written, before something else takes the room.
    pub fn release_if_short(&mut self) {
        if Space::at(&self.path).is_none_or(|space| space.free_bytes >= self.bytes) {
            return;
        }
        self.is_held = false;
        if let Some(error) = fs::remove_file(&self.path).err().filter(|error| error.kind() != ErrorKind::NotFound) {
            tracing::warn!(%error, "cannot remove {}", self.path.display());
        }
    }
}
