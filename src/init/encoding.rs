//! Tells how a topic is encoded, and which fields its rows have.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail};
use rollhouse_formats::{
    AvroFormat, ColumnType, InputColumn, Mapping, MessageFormat, NamedType, ProtobufFormat, RegistrySchema, SchemaKind,
    TextUnit, avro_columns, avro_container_schema, protobuf_columns, registered_protobuf_columns,
};
use serde_json::Value;

use super::json;
use super::messages::Messages;

pub struct Encoding {
    pub format: MessageFormat,
    pub envelope: Envelope,
    /// Those of a row, within any envelope. One that is not `Nullable` may still turn out to be missing.
    pub fields: Vec<NamedType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Envelope {
    None,
    /// Kafka Connect's `schema` and `payload`.
    Connect,
    Debezium,
}

/// What the command line says about schemas.
#[derive(Clone, Copy)]
pub enum Schemas<'a> {
    None,
    Registry,
    ProtoFile { path: &'a Path, message: Option<&'a str> },
}

pub fn detect(messages: &Messages, schemas: Schemas) -> Result<Encoding> {
    let are_of_kind = |kind| messages.are_mostly(|_, schema| schema.is_some_and(|schema| schema.kind == kind));
    match schemas {
        Schemas::ProtoFile { path, message } => from_proto_file(messages, path, message),
        _ if are_of_kind(SchemaKind::Avro) => {
            let avro = messages.schemas.iter().filter(|schema| schema.kind == SchemaKind::Avro);
            from_schemas(MessageFormat::Avro(AvroFormat::Registry), avro.map(|schema| avro_columns(schema)))
        }
        _ if are_of_kind(SchemaKind::Protobuf) => {
            from_schemas(MessageFormat::Protobuf(ProtobufFormat::Registry), registered_protobuf_types(messages))
        }
        _ if messages.are_mostly(|body, _| json::objects_of(body).is_some()) => Ok(from_json(messages)),
        _ if messages.are_mostly(|body, _| avro_container_schema(body).is_some()) => {
            let mut schemas: Vec<RegistrySchema> =
                messages.bodies.iter().filter_map(|(body, _)| avro_container_schema(body)).collect();
            schemas.dedup();
            from_schemas(MessageFormat::Avro(AvroFormat::Container), schemas.iter().map(avro_columns))
        }
        Schemas::Registry if messages.count() == 0 => {
            bail!("the topic is empty, so no message names a schema: run init again once it has some")
        }
        Schemas::Registry if messages.framed => {
            bail!("the registry lacks the schemas that the messages name: check --registry")
        }
        Schemas::None if messages.framed => {
            bail!("the messages name schemas in a registry: give its URL with --registry")
        }
        _ if messages.count() == 0 || messages.are_mostly(|body, _| is_text(body)) => {
            let fields = vec![NamedType::new("message", ColumnType::String)];
            Ok(Encoding { format: MessageFormat::Raw(TextUnit::Message), envelope: Envelope::None, fields })
        }
        _ => bail!("the messages are binary, and name no schema: if they are Protobuf, give their schema with --proto"),
    }
}

fn is_text(body: &[u8]) -> bool {
    str::from_utf8(body).is_ok_and(|text| !text.contains(|letter: char| letter.is_control() && !letter.is_whitespace()))
}

/// Whether messages start with their length is found by trying both ways.
fn from_proto_file(messages: &Messages, path: &Path, message: Option<&str>) -> Result<Encoding> {
    let [bare, delimited] = [false, true].map(|delimited| ProtobufFormat::from_file(path, message, delimited));
    let (bare, delimited) = (bare?, MessageFormat::Protobuf(delimited?));
    if messages.framed {
        bail!("the messages name schemas in a registry: give its URL with --registry, and leave out --proto");
    }
    let fields = protobuf_columns(&bare)?;
    let input = |field: &NamedType| InputColumn { name: field.name.clone(), ty: field.ty.clone(), has_default: false };
    let columns: Vec<_> = fields.iter().take(1).map(input).collect();
    let errors = |format| messages.decode(format, &columns, &Mapping::default()).map(|trial| trial.errors.len()).ok();
    let bare = MessageFormat::Protobuf(bare);
    let format = if errors(&delimited) < errors(&bare) { delimited } else { bare };
    from_schemas(format, [Ok(fields)].into_iter())
}

/// One for each message type that the sample holds. A body starts with a count, and that many indexes of its type.
fn registered_protobuf_types(messages: &Messages) -> impl Iterator<Item = Fields> {
    let mut seen = HashSet::new();
    messages.bodies.iter().filter_map(move |(body, schema)| {
        let indexes = body.get(..=usize::from(*body.first()? / 2))?;
        seen.insert((*schema, indexes)).then_some(())?;
        Some(registered_protobuf_columns(&messages.schemas[(*schema)?], body))
    })
}

type Fields = Result<Vec<NamedType>, rollhouse_formats::Error>;

/// Joins the fields of several versions of a schema. A version that cannot be used is an error only if all are so.
fn from_schemas(format: MessageFormat, versions: impl Iterator<Item = Fields>) -> Result<Encoding> {
    let (mut fields, mut failure) = (Vec::new(), None);
    for version in versions {
        match version {
            Ok(version) => version.into_iter().for_each(|field| merge(&mut fields, field)),
            Err(error) => failure = Some(error),
        }
    }
    if let Some(error) = failure.filter(|_| fields.is_empty()) {
        return Err(error.into());
    }
    let has = |wanted: &str| fields.iter().any(|field| field.name.split('.').next() == Some(wanted));
    if !["before", "after", "source", "op"].into_iter().all(has) {
        return Ok(Encoding { format, envelope: Envelope::None, fields });
    }
    let of_row = |field: NamedType| Some(NamedType::new(field.name.strip_prefix("after.")?, field.ty));
    Ok(Encoding { format, envelope: Envelope::Debezium, fields: fields.into_iter().filter_map(of_row).collect() })
}

/// Integers are widened, since a later version of the schema may widen them.
fn merge(fields: &mut Vec<NamedType>, field: NamedType) {
    let keeping_null = |ty: ColumnType, is_nullable: bool| if is_nullable { ty.nullable() } else { ty };
    let ty = match field.ty.base() {
        ColumnType::Int32 => keeping_null(ColumnType::Int64, field.ty.is_nullable()),
        ColumnType::UInt32 => keeping_null(ColumnType::UInt64, field.ty.is_nullable()),
        _ => field.ty,
    };
    let Some(known) = fields.iter_mut().find(|known| known.name == field.name) else {
        return fields.push(NamedType::new(field.name, ty));
    };
    if known.ty != ty {
        let common = match (known.ty.base(), ty.base()) {
            (first, second) if first == second => first.clone(),
            (first, second) if first.is_integer() && second.is_integer() => ColumnType::Int64,
            (first, second) if first.is_number() && second.is_number() => ColumnType::Float64,
            _ => ColumnType::String,
        };
        known.ty = keeping_null(common, known.ty.is_nullable() || ty.is_nullable());
    }
}

fn from_json(messages: &Messages) -> Encoding {
    let objects: Vec<Value> = messages.bodies.iter().filter_map(|(body, _)| json::objects_of(body)).flatten().collect();
    let are_mostly = |objects: &[&Value], holds: fn(&Value) -> bool| {
        objects.iter().filter(|object| holds(object)).count() * 2 > objects.len()
    };
    let mut rows: Vec<&Value> = objects.iter().collect();
    let mut envelope = Envelope::None;
    if are_mostly(&rows, is_connect_wrapper) {
        (rows, envelope) = (rows.iter().map(|wrapper| &wrapper["payload"]).collect(), Envelope::Connect);
    }
    if are_mostly(&rows, is_change_event) {
        rows = rows.iter().flat_map(|event| [&event["after"], &event["before"]]).collect();
        envelope = Envelope::Debezium;
    }
    let mut fields = json::fields_of(&rows);
    if let Some(wrapper) = objects.iter().rfind(|object| envelope == Envelope::Debezium && is_connect_wrapper(object)) {
        apply_connect_types(&wrapper["schema"], &mut fields);
    }
    Encoding { format: MessageFormat::Json, envelope, fields }
}

fn is_connect_wrapper(object: &Value) -> bool {
    object
        .as_object()
        .is_some_and(|keys| keys.len() == 2 && keys.contains_key("schema") && keys.contains_key("payload"))
}

fn is_change_event(object: &Value) -> bool {
    matches!(object["op"].as_str(), Some("c" | "r" | "u" | "d")) && object.get("after").is_some()
}

/// Debezium writes a date as a count of days and a decimal in base64, and only the schema beside them says so.
fn apply_connect_types(schema: &Value, fields: &mut [NamedType]) {
    fn member<'a>(record: &'a Value, name: &str) -> Option<&'a Value> {
        record["fields"].as_array()?.iter().find(|member| member["field"] == name)
    }
    let declared_type = |name: &str| {
        let declared = member(member(schema, "after")?, name)?;
        Some(match declared["name"].as_str()?.rsplit('.').next()? {
            "Date" => ColumnType::Date32,
            "Timestamp" => ColumnType::DateTime64 { precision: 3, zone: None },
            "MicroTimestamp" | "NanoTimestamp" => ColumnType::DateTime64 { precision: 6, zone: None },
            "Decimal" => {
                let scale = declared["parameters"]["scale"].as_str()?.parse().ok().filter(|scale| *scale <= 38)?;
                ColumnType::Decimal { precision: 38, scale }
            }
            _ => return None,
        })
    };
    for field in fields {
        if let Some(ty) = declared_type(&field.name) {
            field.ty = ty;
        }
    }
}
