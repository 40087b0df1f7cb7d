//! The `.avsc` and `.proto` files that describe messages.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rollhouse_formats::{AvroFormat, MessageFormat, ProtobufFormat};
use rollhouse_sql::{Error, ErrorKind, Result};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SchemaFile {
    pub path: PathBuf,
    pub encoding: SchemaEncoding,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SchemaEncoding {
    Avro,
    Protobuf { message: Option<String>, length_delimited: bool },
}

/// The one folder from which SQL may have files read.
#[derive(Clone, Debug, Default)]
pub(crate) struct SchemaFolder {
    pub path: Option<PathBuf>,
    /// Each file is read once for each config, so that a running source changes only at a reload.
    loaded: Arc<Mutex<HashMap<SchemaFile, MessageFormat>>>,
}

impl SchemaFile {
    /// A name that SQL gave. Whether there is such a file is not yet asked.
    pub fn in_folder(name: &str, encoding: SchemaEncoding) -> Result<Self> {
        let mut path = PathBuf::from(name);
        if name.is_empty() || !path.components().all(|component| matches!(component, Component::Normal(_))) {
            return Err(outside_folder(&path));
        }
        if path.extension().is_none() {
            path.set_extension(if encoding == SchemaEncoding::Avro { "avsc" } else { "proto" });
        }
        Ok(Self { path, encoding })
    }

    pub fn load(&self) -> Result<MessageFormat> {
        match &self.encoding {
            SchemaEncoding::Avro => std::fs::read_to_string(&self.path)
                .map(|schema| MessageFormat::Avro(AvroFormat::Schema(schema)))
                .map_err(|error| unreadable(&self.path, &error)),
            SchemaEncoding::Protobuf { message, length_delimited } => {
                ProtobufFormat::from_file(&self.path, message.as_deref(), *length_delimited)
                    .map(MessageFormat::Protobuf)
                    .map_err(|error| ErrorKind::Invalid.error(error.to_string()))
            }
        }
    }
}

impl SchemaFolder {
    pub fn load(&self, file: &SchemaFile) -> Result<MessageFormat> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(format) = loaded.get(file) {
            return Ok(format.clone());
        }
        let Some(folder) = &self.path else {
            let message = "schema files are read from one folder only: name it in the config, as `format_schema_path`";
            return Err(ErrorKind::Invalid.error(message));
        };
        let path = folder.join(&file.path);
        check_inside(folder, &path, &file.path)?;
        if file.encoding != SchemaEncoding::Avro {
            check_imports(folder, &path)?;
        }
        let format = SchemaFile { path, encoding: file.encoding.clone() }.load()?;
        loaded.insert(file.clone(), format.clone());
        Ok(format)
    }
}

/// By real paths, since a link may lead out of the folder.
fn check_inside(folder: &Path, path: &Path, name: &Path) -> Result<()> {
    let real = |path: &Path| path.canonicalize().map_err(|error| unreadable(path, &error));
    if real(path)?.starts_with(real(folder)?) { Ok(()) } else { Err(outside_folder(name)) }
}

/// The compiler looks for an import in every folder above the file. This finds each as it will, and before it does,
/// since its errors quote what it reads. What is missing or does not parse is left for it to report.
fn check_imports(folder: &Path, path: &Path) -> Result<()> {
    let path = std::path::absolute(path).map_err(|error| unreadable(path, &error))?;
    let (mut pending, mut seen) = (vec![path.clone()], HashSet::new());
    while let Some(next) = pending.pop() {
        let Ok(file) = protox::file::File::open("importer", &next) else { continue };
        for import in file.file_descriptor_proto().dependency.iter().filter(|import| seen.insert((*import).clone())) {
            if let Some(found) = path.ancestors().skip(1).map(|root| root.join(import)).find(|found| found.exists()) {
                check_inside(folder, &found, Path::new(import))?;
                pending.push(found);
            }
        }
    }
    Ok(())
}

fn outside_folder(name: &Path) -> Error {
    ErrorKind::Invalid
        .error(format!("{name:?} is not a file under `format_schema_path`: put it there, and name it from there"))
}

fn unreadable(path: &Path, error: &std::io::Error) -> Error {
    ErrorKind::Invalid.error(format!("cannot read {}: {error}", path.display()))
}
