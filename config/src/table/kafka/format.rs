//! `kafka_format`, and the settings that go with it.

use rollhouse_formats::{AvroFormat, MessageFormat, ProtobufFormat, TextUnit};
use rollhouse_sql::{ErrorKind, Result, suggestion};

use crate::source::{SchemaEncoding, SchemaFile};

const FORMATS: [(&str, Kind); 18] = [
    ("JSONEachRow", Kind::Json),
    ("JSONLines", Kind::Json),
    ("JSONL", Kind::Json),
    ("NDJSON", Kind::Json),
    ("AvroConfluent", Kind::AvroRegistry),
    ("Avro", Kind::Avro),
    ("Protobuf", Kind::Protobuf { length_delimited: true }),
    ("ProtobufSingle", Kind::Protobuf { length_delimited: false }),
    ("ProtobufConfluent", Kind::ProtobufRegistry),
    ("CSV", Kind::Csv { has_header: false }),
    ("CSVWithNames", Kind::Csv { has_header: true }),
    ("TSV", Kind::Tsv { has_header: false }),
    ("TSVWithNames", Kind::Tsv { has_header: true }),
    ("TabSeparated", Kind::Tsv { has_header: false }),
    ("TabSeparatedWithNames", Kind::Tsv { has_header: true }),
    ("RawBLOB", Kind::Raw(TextUnit::Message)),
    ("JSONAsString", Kind::Raw(TextUnit::JsonObject)),
    ("LineAsString", Kind::Raw(TextUnit::Line)),
];

#[derive(Clone, Copy, Default)]
enum Kind {
    #[default]
    Json,
    AvroRegistry,
    Avro,
    ProtobufRegistry,
    Protobuf {
        length_delimited: bool,
    },
    Csv {
        has_header: bool,
    },
    Tsv {
        has_header: bool,
    },
    Raw(TextUnit),
}

/// A format that is known whole, or one that a file has to complete.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum DeclaredFormat {
    Complete(MessageFormat),
    InFile(SchemaFile),
}

#[derive(Default)]
pub(super) struct FormatSettings {
    kind: Kind,
    /// `file` or `file:message`.
    pub schema: Option<String>,
    pub delimiter: Option<u8>,
}

impl FormatSettings {
    pub fn set_name(&mut self, name: &str) -> Result<()> {
        let names = FORMATS.map(|(name, _)| name);
        let Some((_, kind)) = FORMATS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) else {
            let (known, hint) = (names.join(", "), suggestion(name, names));
            let message = format!("the message format `{name}` is not supported: use one of {known}{hint}");
            return Err(ErrorKind::Unsupported.error(message));
        };
        self.kind = *kind;
        Ok(())
    }

    pub fn finish(self) -> Result<DeclaredFormat> {
        let refuse = |message: &str| Err(ErrorKind::Invalid.error(message));
        if self.delimiter.is_some_and(|delimiter| delimiter != b',') && !matches!(self.kind, Kind::Csv { .. }) {
            return refuse("`format_csv_delimiter` is for CSV: remove it, or change `kafka_format`");
        }
        Ok(DeclaredFormat::Complete(match (self.kind, self.schema.as_deref()) {
            (Kind::Avro, Some(file)) => {
                return SchemaFile::in_folder(file, SchemaEncoding::Avro).map(DeclaredFormat::InFile);
            }
            (Kind::Protobuf { length_delimited }, Some(schema)) => {
                let (file, message) = schema.split_once(':').map_or((schema, None), |(file, name)| (file, Some(name)));
                let encoding = SchemaEncoding::Protobuf { message: message.map(str::to_owned), length_delimited };
                return SchemaFile::in_folder(file, encoding).map(DeclaredFormat::InFile);
            }
            (Kind::Protobuf { .. }, None) => {
                return refuse("Protobuf needs its schema: add kafka_schema = 'file.proto:Message'");
            }
            (_, Some(_)) => return refuse("only Avro, Protobuf and ProtobufSingle take a schema file: remove it"),
            (Kind::Json, None) => MessageFormat::Json,
            (Kind::AvroRegistry, None) => MessageFormat::Avro(AvroFormat::Registry),
            (Kind::Avro, None) => MessageFormat::Avro(AvroFormat::Container),
            (Kind::ProtobufRegistry, None) => MessageFormat::Protobuf(ProtobufFormat::Registry),
            (Kind::Csv { has_header }, None) => MessageFormat::Csv { has_header, delimiter: self.delimiter },
            (Kind::Tsv { has_header }, None) => MessageFormat::Tsv { has_header },
            (Kind::Raw(unit), None) => MessageFormat::Raw(unit),
        }))
    }
}
