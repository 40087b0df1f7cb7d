//! From `.proto` text to descriptors, and from those to one message type.

use std::collections::HashMap;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost_reflect::prost::Message;
use prost_reflect::prost_types::FileDescriptorProto;
use prost_reflect::{DescriptorPool, FileDescriptor, MessageDescriptor};
use protox::Compiler;
use protox::file::{ChainFileResolver, File, FileResolver, GoogleFileResolver, IncludeFileResolver};

use super::built_in;
use crate::RegistrySchema;
use crate::error::{Error, Result, shorten};

/// A registry gives names only to the schemas that are referred to.
const REGISTERED_FILE: &str = "registered-schema";

/// Imports are looked for beside the file and then in each folder above it, where the root of its tree must be.
pub(super) fn compile_file(path: &Path) -> Result<FileDescriptor> {
    let unreadable =
        |reason: &dyn std::fmt::Display| Error::new(format_args!("cannot read {}: {reason}", path.display()));
    std::fs::File::open(path).map_err(|error| unreadable(&error))?;
    let whole = std::path::absolute(path).map_err(|error| unreadable(&error))?;
    let name = whole.file_name().and_then(|name| name.to_str()).ok_or_else(|| unreadable(&"it is not a file"))?;
    let mut folders = ChainFileResolver::new();
    whole.ancestors().skip(1).for_each(|folder| folders.add(IncludeFileResolver::new(folder.into())));
    compile(name, folders)
}

pub(super) fn compile_registered(schema: &RegistrySchema) -> Result<FileDescriptor> {
    let mut texts: HashMap<_, _> = schema.references.iter().cloned().collect();
    texts.insert(REGISTERED_FILE.to_owned(), schema.text.clone());
    compile(REGISTERED_FILE, Registered(texts))
}

fn compile(name: &str, files: impl FileResolver + 'static) -> Result<FileDescriptor> {
    let mut resolver = ChainFileResolver::new();
    resolver.add(GoogleFileResolver::new());
    resolver.add(files);
    resolver.add(BuiltIn);
    let mut compiler = Compiler::with_file_resolver(resolver);
    // Only the `Debug` form gives the file and the line.
    compiler
        .open_file(name)
        .map_err(|error| Error::new(format_args!("the Protobuf schema does not compile: {error:?}")))?;
    compiler.descriptor_pool().get_file_by_name(name).ok_or_else(|| Error::new(format_args!("{name} is not a schema")))
}

struct Registered(HashMap<String, String>);

impl FileResolver for Registered {
    /// Some clients register a descriptor in base64 rather than text, and some registries serve it back so.
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let text = self.0.get(name).ok_or_else(|| protox::Error::file_not_found(name))?;
        match BASE64_STANDARD.decode(text).ok().and_then(|bytes| FileDescriptorProto::decode(&bytes[..]).ok()) {
            Some(descriptor) => Ok(FileDescriptorProto { name: Some(name.to_owned()), ..descriptor }.into()),
            None => File::from_source(name, text),
        }
    }
}

struct BuiltIn;

impl FileResolver for BuiltIn {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        File::from_source(name, &built_in::source(name).ok_or_else(|| protox::Error::file_not_found(name))?)
    }
}

/// A file with all that it imports, without comments and positions, so that only a change of meaning changes the bytes.
pub(super) fn encode_descriptors(file: &FileDescriptor) -> Vec<u8> {
    let protos = file.parent_pool().file_descriptor_protos();
    let file = protos.map(|proto| FileDescriptorProto { source_code_info: None, ..proto.clone() }).collect();
    prost_reflect::prost_types::FileDescriptorSet { file }.encode_to_vec()
}

pub(super) fn decode_message(descriptors: &[u8], name: &str) -> Result<MessageDescriptor> {
    let pool = DescriptorPool::decode(descriptors).map_err(Error::new)?;
    pool.get_message_by_name(name).ok_or_else(|| Error::new(format_args!("the schema has no message {name}")))
}

/// `name` may leave out the file's package. It may itself be left out if the file declares only one message.
pub(super) fn message_named(file: &FileDescriptor, name: Option<&str>) -> Result<MessageDescriptor> {
    let find = |name: &str| file.parent_pool().get_message_by_name(name);
    let found = match name {
        Some(name) => find(&format!("{}.{name}", file.package_name())).or_else(|| find(name)),
        None => file.messages().next().filter(|_| file.messages().len() == 1),
    };
    found.ok_or_else(|| {
        let names = file.messages().map(|message| message.name().to_owned()).collect::<Vec<_>>().join(", ");
        let (file, names) = (file.name(), shorten(&names));
        Error::new(match name {
            _ if names.is_empty() => format!("{file} declares no message"),
            Some(name) => format!("{file} has no message {name}: it declares {names}"),
            None => format!("{file} declares several messages: name one of {names}"),
        })
    })
}

/// `indexes` lead from the file through its nested messages.
pub(super) fn message_at(file: &FileDescriptor, indexes: &[usize]) -> Result<MessageDescriptor> {
    let follow = || {
        let (first, rest) = indexes.split_first()?;
        rest.iter().try_fold(file.messages().nth(*first)?, |outer, index| {
            // The text of a schema does not declare the entries of its maps. Writers that work from descriptors count
            // them all the same, which shows when an index is too large to be meant otherwise.
            let declared = outer.child_messages().filter(|inner| !inner.is_map_entry()).nth(*index);
            declared.or_else(|| outer.child_messages().nth(*index).filter(|inner| !inner.is_map_entry()))
        })
    };
    follow().ok_or_else(|| Error::new(format_args!("the schema has no message with the indexes {indexes:?}")))
}
