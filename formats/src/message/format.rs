//! What a source says about its messages: their encoding, and which field fills which column.

use std::fmt;

use crate::{AvroFormat, ProtobufFormat, TextUnit};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum MessageFormat {
    /// With or without a schema registry's framing.
    #[default]
    Json,
    /// With no `delimiter`, a comma.
    Csv {
        has_header: bool,
        delimiter: Option<u8>,
    },
    Tsv {
        has_header: bool,
    },
    /// Unparsed, into the one `String` column.
    Raw(TextUnit),
    Avro(AvroFormat),
    Protobuf(ProtobufFormat),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mapping {
    /// The field that holds the row. It may hold an array of rows.
    pub root: Vec<String>,
    /// A column, and the field under `root` or the virtual column that fills it.
    pub paths: Vec<(String, Vec<String>)>,
    /// A column, and a strftime format or the unit of its epoch numbers.
    pub time_formats: Vec<(String, String)>,
    /// Messages are Debezium's change events, and this `Int8` column gets 1 for a new row and -1 for an old one.
    pub debezium_sign: Option<String>,
}

/// A schema as a registry gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegistrySchema {
    pub kind: SchemaKind,
    pub text: String,
    /// The name and the text of each schema that this one uses, directly or not. Each follows those that it uses.
    pub references: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchemaKind {
    Avro,
    Protobuf,
    Json,
}

impl fmt::Display for SchemaKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Avro => "Avro",
            Self::Protobuf => "Protobuf",
            Self::Json => "JSON",
        })
    }
}
