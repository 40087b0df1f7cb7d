//! Picks the plan for each message: the only one, or the one for the schema that the message names or carries.

use std::collections::HashMap;

use serde_json::Value;

use super::framing::{framed_body, json_body, with_framing_advice};
use super::plan::Plan;
use super::text::TextReader;
use super::{DecodeError, Mapping, Message, MessageFormat, RegistrySchema, Rows, SchemaId, SchemaKind};
use crate::delimited::DelimitedReader;
use crate::error::{Error, Result};
use crate::json::connect_wrapper;
use crate::{AvroFormat, ProtobufFormat};

/// Stray bytes can name any id, and carry any schema.
const MAX_REGISTRY_SCHEMAS: usize = 1024;
const MAX_CONNECT_SCHEMAS: usize = 16;

pub(super) struct Schemas {
    mapping: Mapping,
    plans: Plans,
}

enum Plans {
    Fixed(Plan),
    Json(Plan),
    /// Change events in JSON, which may come in Kafka Connect's wrapper beside the text of their schema.
    Connect {
        bare: Plan,
        wrapped: Vec<(String, Plan)>,
    },
    Registry {
        kind: SchemaKind,
        known: HashMap<SchemaId, Known, foldhash::fast::RandomState>,
        scratch: Vec<u8>,
    },
}

enum Known {
    Usable(Box<Plan>),
    Unusable(Error),
    /// The registry may yet get it, so this is believed only until the batch ends.
    Absent(Error),
}

impl Schemas {
    pub fn new(format: &MessageFormat, rows: &Rows, mapping: &Mapping) -> Result<Self> {
        let registry = |kind| Plans::Registry { kind, known: HashMap::default(), scratch: Vec::new() };
        let plans = match format {
            MessageFormat::Json if mapping.debezium_sign.is_some() => {
                Plans::Connect { bare: Plan::json(rows, mapping, &Value::Null)?, wrapped: Vec::new() }
            }
            MessageFormat::Json => Plans::Json(Plan::json(rows, mapping, &Value::Null)?),
            MessageFormat::Csv { has_header, delimiter } => {
                Plans::Fixed(Plan::delimited(DelimitedReader::csv(rows, *has_header, delimiter.unwrap_or(b','))?))
            }
            MessageFormat::Tsv { has_header } => Plans::Fixed(Plan::delimited(DelimitedReader::tsv(rows, *has_header))),
            MessageFormat::Raw(unit) => Plans::Fixed(Plan::text(TextReader::new(rows, *unit)?)),
            MessageFormat::Avro(AvroFormat::Registry) => registry(SchemaKind::Avro),
            MessageFormat::Avro(AvroFormat::Schema(text)) => {
                let schema = RegistrySchema { kind: SchemaKind::Avro, text: text.clone(), references: Vec::new() };
                Plans::Fixed(Plan::avro(&schema, rows, mapping)?)
            }
            MessageFormat::Avro(AvroFormat::Container) => Plans::Fixed(Plan::avro_containers(rows, mapping)?),
            MessageFormat::Protobuf(ProtobufFormat::Registry) => registry(SchemaKind::Protobuf),
            MessageFormat::Protobuf(files) => Plans::Fixed(Plan::protobuf_files(files, rows, mapping)?),
        };
        Ok(Self { mapping: mapping.clone(), plans })
    }

    pub fn use_registry(&self) -> bool {
        matches!(self.plans, Plans::Registry { .. })
    }

    /// After an error the caller rolls `rows` back.
    #[inline]
    pub fn decode(&mut self, message: &Message, rows: &mut Rows, signs: &mut Vec<i8>) -> Result<(), DecodeError> {
        let payload = message.payload;
        let decoded = match &mut self.plans {
            Plans::Fixed(plan) => plan.decode(payload, rows, signs),
            Plans::Json(plan) => {
                plan.decode(json_body(payload), rows, signs).map_err(|e| with_framing_advice(e, payload))
            }
            Plans::Connect { bare, wrapped } => {
                decode_connect(bare, wrapped, &self.mapping, json_body(payload), rows, signs)
                    .map_err(|error| with_framing_advice(error, payload))
            }
            Plans::Registry { kind, known, scratch } => {
                let (id, body) = framed_body(message, *kind, scratch).map_err(DecodeError::Bad)?;
                match known.get_mut(&id).ok_or(DecodeError::NeedsSchema(id))? {
                    Known::Usable(plan) => plan.decode(body, rows, signs),
                    Known::Unusable(error) | Known::Absent(error) => Err(error.clone()),
                }
            }
        };
        decoded.map_err(DecodeError::Bad)
    }

    pub fn learn(&mut self, id: SchemaId, schema: Result<&RegistrySchema, &str>, rows: &Rows) {
        let Plans::Registry { kind, known, .. } = &mut self.plans else { return };
        let compile = |schema: &RegistrySchema| match (*kind, schema.kind) {
            (SchemaKind::Avro, SchemaKind::Avro) => Plan::avro(schema, rows, &self.mapping),
            (SchemaKind::Protobuf, SchemaKind::Protobuf) => Plan::protobuf(schema, rows, &self.mapping),
            (own, other) => Err(Error::new(format_args!("it is for {other}, but the source's format is {own}"))),
        };
        let within = |error: Error| error.within(format_args!("schema {id}"));
        let learned = match schema.map(compile) {
            Ok(Ok(plan)) => Known::Usable(Box::new(plan)),
            Ok(Err(error)) => Known::Unusable(within(error)),
            Err(reason) => Known::Absent(within(Error::new(reason))),
        };
        if known.len() >= MAX_REGISTRY_SCHEMAS {
            known.clear();
        }
        known.insert(id, learned);
    }

    pub fn end_batch(&mut self) {
        match &mut self.plans {
            Plans::Fixed(plan) | Plans::Json(plan) => plan.forget(),
            Plans::Connect { bare, wrapped } => {
                bare.forget();
                wrapped.iter_mut().for_each(|(_, plan)| plan.forget());
            }
            Plans::Registry { known, .. } => known.retain(|_, known| !matches!(known, Known::Absent(_))),
        }
    }
}

#[inline(never)]
fn decode_connect(
    bare: &mut Plan,
    wrapped: &mut Vec<(String, Plan)>,
    mapping: &Mapping,
    json: &[u8],
    rows: &mut Rows,
    signs: &mut Vec<i8>,
) -> Result<()> {
    // A root says where the event is, wrapper or not.
    let known_schemas = wrapped.iter().map(|(schema, _)| schema.as_str());
    let wrapper = if mapping.root.is_empty() { connect_wrapper(json, known_schemas) } else { None };
    let Some((schema, event)) = wrapper else { return bare.decode(json, rows, signs) };
    if event == "null" {
        // Older converters wrap the tombstone that follows a delete.
        return Ok(());
    }
    let index = match wrapped.iter().position(|(known, _)| known == schema) {
        Some(index) => index,
        None => {
            wrapped.truncate(MAX_CONNECT_SCHEMAS - 1);
            let parsed =
                serde_json::from_str(schema).map_err(|error| Error::new(error).within("the wrapper's schema"))?;
            wrapped.insert(0, (schema.to_owned(), Plan::json(rows, mapping, &parsed)?));
            0
        }
    };
    wrapped[index].1.decode(event.as_bytes(), rows, signs)
}
