//! Decodes Protobuf messages straight into columns.
//!
//! `compile` turns `.proto` text into descriptors, `layout` keeps what reading needs of them, and `shape` and `row` match
//! columns to fields. All that happens once per message type. For each message, `scan` finds the fields and `read`
//! appends them.

mod built_in;
mod columns;
mod compile;
mod json;
mod layout;
mod read;
mod row;
mod scalar;
mod scan;
mod shape;
mod well_known;
mod wire;

use std::path::Path;

use prost_reflect::{FileDescriptor, MessageDescriptor};

use self::row::RowPlan;
use self::wire::{Cursor, MAX_DEPTH, Raw, unzigzag};
use crate::error::{Error, Result};
use crate::message::Rows;
use crate::{NamedType, RegistrySchema};

/// Where the schema of the messages comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProtobufFormat {
    Registry,
    Files {
        /// An encoded `FileDescriptorSet`.
        descriptors: Vec<u8>,
        /// A full name.
        message: String,
        /// A payload holds any number of messages, each after its length.
        length_delimited: bool,
    },
}

impl ProtobufFormat {
    /// Compiles a `.proto` file and its imports. `message` may be left out if the file declares only one.
    pub fn from_file(path: &Path, message: Option<&str>, length_delimited: bool) -> Result<Self, Error> {
        let file = compile::compile_file(path)?;
        let message = compile::message_named(&file, message)?.full_name().to_owned();
        Ok(Self::Files { descriptors: compile::encode_descriptors(&file), message, length_delimited })
    }

    fn message(&self) -> Result<MessageDescriptor> {
        match self {
            Self::Files { descriptors, message, .. } => compile::decode_message(descriptors, message),
            Self::Registry => Err(Error::new("the schema of each message has to come from the registry")),
        }
    }
}

/// The columns that suit the messages of a `.proto` file. Nested messages become columns named `a.b`.
pub fn protobuf_columns(format: &ProtobufFormat) -> Result<Vec<NamedType>, Error> {
    Ok(columns::columns_of(&layout::layouts_of(&format.message()?)))
}

/// The same for a schema from a registry. `body` starts with the indexes that choose one of its messages.
pub fn registered_protobuf_columns(schema: &RegistrySchema, body: &[u8]) -> Result<Vec<NamedType>, Error> {
    let mut indexes = Vec::new();
    read_indexes(body, &mut indexes)?;
    let message = compile::message_at(&compile::compile_registered(schema)?, &indexes)?;
    Ok(columns::columns_of(&layout::layouts_of(&message)))
}

pub(crate) struct ProtobufPlan(Plans);

enum Plans {
    Bare(RowPlan),
    LengthDelimited(RowPlan),
    /// A plan is made when a message first chooses its type, so there are no more than the schema has types.
    Indexed {
        file: FileDescriptor,
        plans: Vec<(Vec<usize>, Result<RowPlan>)>,
        indexes: Vec<usize>,
    },
}

impl ProtobufPlan {
    /// Its bodies start with message indexes.
    pub fn from_registry(schema: &RegistrySchema, rows: &Rows) -> Result<Self> {
        let file = compile::compile_registered(schema)?;
        // Most writers send the first type, so it is the first to be looked for.
        let plans = vec![(vec![0], RowPlan::new(&compile::message_at(&file, &[0])?, rows))];
        Ok(Self(Plans::Indexed { file, plans, indexes: Vec::new() }))
    }

    pub fn from_files(format: &ProtobufFormat, rows: &Rows) -> Result<Self> {
        let plan = RowPlan::new(&format.message()?, rows)?;
        let is_delimited = matches!(format, ProtobufFormat::Files { length_delimited: true, .. });
        Ok(Self(if is_delimited { Plans::LengthDelimited(plan) } else { Plans::Bare(plan) }))
    }

    /// Appends and ends the rows of `body`. After an error the caller takes back what was appended.
    pub fn decode(&mut self, body: &[u8], rows: &mut Rows) -> Result<()> {
        match &mut self.0 {
            // No field has the number zero.
            Plans::Bare(_) if matches!(body, [0 | 1, _, _, _, _, _, ..]) => Err(Error::new(
                "the message seems to name a schema in a registry; give the source the registry, not a schema file",
            )),
            Plans::Bare(plan) => plan.decode(body, Raw::whole(body)?, rows),
            Plans::LengthDelimited(plan) => {
                let mut cursor = Cursor::new(body, Raw::whole(body)?);
                while !cursor.is_at_end() {
                    plan.decode(body, cursor.delimited()?, rows)?;
                }
                Ok(())
            }
            Plans::Indexed { file, plans, indexes } => {
                let span = read_indexes(body, indexes)?;
                let position = match plans.iter().position(|(known, _)| known.iter().eq(indexes.iter())) {
                    Some(position) => position,
                    None => {
                        plans.push((indexes.clone(), RowPlan::new(&compile::message_at(file, indexes)?, rows)));
                        plans.len() - 1
                    }
                };
                plans[position].1.as_mut().map_err(|error| error.clone())?.decode(body, span, rows)
            }
        }
    }
}

/// Reads a count and as many indexes, and gives what follows. A count of zero is short for the first message.
#[inline]
fn read_indexes(body: &[u8], indexes: &mut Vec<usize>) -> Result<Raw> {
    let mut cursor = Cursor::new(body, Raw::whole(body)?);
    let mut next = |most: usize| {
        let number = cursor.varint().ok().and_then(|bits| usize::try_from(unzigzag(bits)).ok());
        number
            .filter(|number| *number <= most)
            .ok_or_else(|| Error::new("the message indexes are cut off or not valid"))
    };
    indexes.clear();
    for _ in 0..next(MAX_DEPTH)? {
        indexes.push(next(usize::MAX)?);
    }
    if indexes.is_empty() {
        indexes.push(0);
    }
    Ok(cursor.rest())
}

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod writing;
