//! A writer's schema as a table of types, in which names are resolved and recursion is an index.

use std::collections::HashMap;
use std::ops::Index;

use apache_avro::Schema;
use apache_avro::schema::{InnerDecimalSchema, Name, RecordSchema, UuidSchema};

use super::cursor::invalid;
use super::library::{self, invalid_schema};
use super::scalar::{Length, Scalar};
use crate::error::Result;
use crate::message::RegistrySchema;

/// How deeply records, arrays and maps may nest in a value. Only a recursive schema comes near it.
const MAX_DEPTH: usize = 128;

pub(super) struct WriterSchema {
    types: Vec<(Type, Size)>,
    pub top: TypeId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TypeId(usize);

pub(super) enum Type {
    Null,
    Scalar(Scalar),
    Enum(Vec<String>),
    Array(TypeId),
    Map(TypeId),
    /// No branch is itself a union.
    Union(Vec<TypeId>),
    Record(Vec<Field>),
}

pub(super) struct Field {
    pub name: String,
    pub aliases: Vec<String>,
    pub ty: TypeId,
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub least_bytes: usize,
    /// Every value takes just `least_bytes`.
    pub is_fixed: bool,
}

impl WriterSchema {
    pub fn parse(schema: &RegistrySchema) -> Result<Self> {
        let mut table = Table::default();
        let ids = library::parse(schema)?.iter().map(|schema| table.add(schema)).collect::<Result<Vec<_>>>()?;
        Ok(Self { types: table.types, top: *ids.last().ok_or_else(|| invalid_schema("it is empty"))? })
    }

    #[inline]
    pub fn size(&self, ty: TypeId) -> Size {
        self.types[ty.0].1
    }

    /// A key takes at least the byte of its length.
    pub fn least_entry_bytes(&self, value: TypeId) -> usize {
        self.size(value).least_bytes.saturating_add(1)
    }
}

impl Index<TypeId> for WriterSchema {
    type Output = Type;

    #[inline]
    fn index(&self, ty: TypeId) -> &Type {
        &self.types[ty.0].0
    }
}

/// The depth of what a value at `depth` holds.
#[inline]
pub(super) fn deeper(depth: usize) -> Result<usize> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(invalid(format_args!("values nest more than {MAX_DEPTH} deep"))) }
}

#[derive(Default)]
struct Table {
    types: Vec<(Type, Size)>,
    by_name: HashMap<Name, TypeId>,
}

impl Table {
    /// A name is defined before it is used, so this recurses only as deeply as the schema's JSON nests.
    fn add(&mut self, schema: &Schema) -> Result<TypeId> {
        if let Schema::Ref { name } = schema {
            return self
                .by_name
                .get(name)
                .copied()
                .ok_or_else(|| invalid_schema(format_args!("{name} is not defined")));
        }
        // The place is taken first, for a record that holds itself. It can only do so through a union, an array or a
        // map, and so has at least their size.
        let id = self.push(Type::Union(Vec::new()));
        if let Some(name) = schema.name() {
            let aliases = schema.aliases().into_iter().flatten();
            for alias in aliases.map(|alias| alias.fully_qualified_name(name.namespace()).into_owned()) {
                self.by_name.entry(alias).or_insert(id);
            }
            self.by_name.insert(name.clone(), id);
        }
        let ty = self.type_of(schema)?;
        let size = self.size_of(&ty);
        self.types[id.0] = (ty, size);
        Ok(id)
    }

    fn push(&mut self, ty: Type) -> TypeId {
        let size = self.size_of(&ty);
        self.types.push((ty, size));
        TypeId(self.types.len() - 1)
    }

    fn type_of(&mut self, schema: &Schema) -> Result<Type> {
        Ok(Type::Scalar(match schema {
            Schema::Null | Schema::Ref { .. } => return Ok(Type::Null),
            Schema::Enum(kind) => return Ok(Type::Enum(kind.symbols.clone())),
            Schema::Array(array) => return self.add(&array.items).map(Type::Array),
            Schema::Map(map) => return self.add(&map.types).map(Type::Map),
            Schema::Union(union) => {
                return union.variants().iter().map(|branch| self.add(branch)).collect::<Result<_>>().map(Type::Union);
            }
            Schema::Record(record) if is_variable_scale_decimal(record) => Scalar::VariableScaleDecimal,
            Schema::Record(record) => return self.record(record),
            Schema::Duration(_) => {
                let ty = self.push(Type::Scalar(Scalar::DurationPart));
                let field = |name: &str| Field { name: name.to_owned(), aliases: Vec::new(), ty };
                return Ok(Type::Record(["months", "days", "milliseconds"].map(field).into()));
            }
            Schema::Boolean => Scalar::Boolean,
            Schema::Int => Scalar::Int,
            Schema::Long => Scalar::Long,
            Schema::Float => Scalar::Float,
            Schema::Double => Scalar::Double,
            Schema::String => Scalar::String,
            Schema::Bytes => Scalar::Bytes(Length::Prefixed),
            Schema::Fixed(fixed) => Scalar::Bytes(Length::Fixed(fixed.size)),
            Schema::Decimal(decimal) => Scalar::Decimal {
                length: match &decimal.inner {
                    InnerDecimalSchema::Bytes => Length::Prefixed,
                    InnerDecimalSchema::Fixed(fixed) => Length::Fixed(fixed.size),
                },
                precision: decimal.precision.get().try_into().unwrap_or(u32::MAX),
                scale: decimal.scale.try_into().unwrap_or(u32::MAX),
            },
            Schema::BigDecimal => Scalar::BigDecimal,
            Schema::Uuid(UuidSchema::String) => Scalar::UuidText,
            Schema::Uuid(UuidSchema::Bytes) => Scalar::Uuid(Length::Prefixed),
            Schema::Uuid(UuidSchema::Fixed(fixed)) => Scalar::Uuid(Length::Fixed(fixed.size)),
            Schema::Date => Scalar::Date,
            Schema::TimeMillis => Scalar::TimeOfDay { ticks_per_second: 1_000 },
            Schema::TimeMicros => Scalar::TimeOfDay { ticks_per_second: 1_000_000 },
            Schema::TimestampMillis => Scalar::Timestamp { ticks_per_second: 1_000 },
            Schema::TimestampMicros => Scalar::Timestamp { ticks_per_second: 1_000_000 },
            Schema::TimestampNanos => Scalar::Timestamp { ticks_per_second: 1_000_000_000 },
            Schema::LocalTimestampMillis => Scalar::LocalTimestamp { ticks_per_second: 1_000 },
            Schema::LocalTimestampMicros => Scalar::LocalTimestamp { ticks_per_second: 1_000_000 },
            Schema::LocalTimestampNanos => Scalar::LocalTimestamp { ticks_per_second: 1_000_000_000 },
        }))
    }

    fn record(&mut self, record: &RecordSchema) -> Result<Type> {
        let fields = record.fields.iter().map(|field| {
            Ok(Field { name: field.name.clone(), aliases: field.aliases.clone(), ty: self.add(&field.schema)? })
        });
        fields.collect::<Result<_>>().map(Type::Record)
    }

    fn size_of(&self, ty: &Type) -> Size {
        let fixed = |least_bytes| Size { least_bytes, is_fixed: true };
        match ty {
            Type::Null => fixed(0),
            Type::Scalar(scalar) if let Some(bytes) = scalar.fixed_bytes() => fixed(bytes),
            Type::Record(fields) => {
                fields.iter().map(|field| self.types[field.ty.0].1).fold(fixed(0), |sum, size| Size {
                    least_bytes: sum.least_bytes.saturating_add(size.least_bytes),
                    is_fixed: sum.is_fixed && size.is_fixed,
                })
            }
            _ => Size { least_bytes: 1, is_fixed: false },
        }
    }
}

/// How Debezium writes a `NUMERIC` that declares no scale.
fn is_variable_scale_decimal(record: &RecordSchema) -> bool {
    record.name.as_ref() == "io.debezium.data.VariableScaleDecimal"
        && matches!(&record.fields[..], [scale, value] if scale.schema == Schema::Int && value.schema == Schema::Bytes)
}
