//! The life of a part's file: it goes when its handle does, unless the catalog may name it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use object_store::buffered::BufWriter;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use rollhouse_config::ObjectId;
use tokio::runtime::Handle;
use tokio_util::task::TaskTracker;

/// A smaller file is stored in one request, and a larger one in pieces of this size.
const UPLOAD_PIECE_BYTES: usize = 8 << 20;

/// Where parts are kept.
pub(crate) struct Files {
    pub objects: Arc<dyn ObjectStore>,
    /// What to put before a location to show it.
    pub root: String,
    pub runtime: Handle,
    /// The work that closing the store waits for.
    pub tasks: TaskTracker,
}

pub(crate) struct PartFile {
    files: Arc<Files>,
    location: Path,
    kept: AtomicBool,
}

impl PartFile {
    /// A name that has never been used, so that no write can replace a live file.
    pub fn fresh(files: &Arc<Files>, table: ObjectId) -> Self {
        let location = Path::from(format!("{}/{}.parquet", table.0, uuid::Uuid::new_v4().simple()));
        Self { files: files.clone(), location, kept: AtomicBool::new(false) }
    }

    pub fn live(files: &Arc<Files>, location: &str) -> Self {
        Self { files: files.clone(), location: location.into(), kept: AtomicBool::new(true) }
    }

    pub fn location(&self) -> &Path {
        &self.location
    }

    pub fn full_path(&self) -> String {
        format!("{}/{}", self.files.root, self.location)
    }

    /// Must come before any attempt to put the file into the catalog.
    pub fn keep(&self) {
        self.kept.store(true, Ordering::SeqCst);
    }

    /// Only once it is certain that the catalog does not name the file.
    pub fn release(&self) {
        self.kept.store(false, Ordering::SeqCst);
    }

    pub fn upload(&self) -> BufWriter {
        BufWriter::with_capacity(self.files.objects.clone(), self.location.clone(), UPLOAD_PIECE_BYTES)
            .with_max_concurrency(2)
    }

    pub async fn fetch(&self, ranges: &[Range<u64>]) -> object_store::Result<Vec<Bytes>> {
        self.files.objects.get_ranges(&self.location, ranges).await
    }

    pub async fn size(&self) -> object_store::Result<u64> {
        Ok(self.files.objects.head(&self.location).await?.size)
    }
}

impl Drop for PartFile {
    fn drop(&mut self) {
        if *self.kept.get_mut() {
            return;
        }
        let (objects, location) = (self.files.objects.clone(), self.location.clone());
        let remove = async move {
            match objects.delete(&location).await {
                Ok(()) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => tracing::warn!(%location, %error, "cannot remove an unused part; the next start will"),
            }
        };
        self.files.tasks.spawn_on(remove, &self.files.runtime);
    }
}
