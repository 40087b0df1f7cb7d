//! Suggests the columns that hold the values of a schema.

use super::scalar::{Length, Scalar};
use super::schema::{Field, Type, TypeId, WriterSchema};
use crate::error::{Error, Result};
use crate::message::RegistrySchema;
use crate::{ColumnType, NamedType, TupleField};

/// Beyond these, and where a record holds itself, a value is kept as JSON text.
const MAX_LEVELS: usize = 6;
const MAX_ENTERED_TYPES: usize = 1_000;
const MAX_DECIMAL_PRECISION: u32 = 38;

/// A column for each field, with nested records as `a.b`. For a union of records, the fields of them all.
pub fn avro_columns(schema: &RegistrySchema) -> Result<Vec<NamedType>, Error> {
    let schema = WriterSchema::parse(schema)?;
    let top = match schema[schema.top] {
        Type::Array(item) => item,
        _ => schema.top,
    };
    let mut walk = Walk { schema: &schema, open: Vec::new(), types_entered: 0 };
    let by_record: Vec<Vec<NamedType>> = walk.branches(top).into_iter().filter_map(|ty| walk.columns(ty)).collect();
    let mut columns: Vec<NamedType> = Vec::new();
    for column in by_record.iter().flatten() {
        if columns.iter().all(|known| known.name != column.name) {
            let types = by_record.iter().map(|others| others.iter().find(|other| other.name == column.name));
            let types = types.map(|other| other.map_or(ColumnType::Nothing, |other| other.ty.clone()));
            columns.push(NamedType::new(&column.name, common_type(types.collect())));
        }
    }
    if columns.is_empty() {
        return Err(Error::new("the Avro schema is not a record with fields, so it suggests no columns"));
    }
    Ok(columns)
}

struct Walk<'a> {
    schema: &'a WriterSchema,
    /// The records, arrays and maps that hold the value at hand.
    open: Vec<TypeId>,
    types_entered: usize,
}

impl<'a> Walk<'a> {
    fn branches(&self, ty: TypeId) -> Vec<TypeId> {
        match &self.schema[ty] {
            Type::Union(branches) => branches.clone(),
            _ => vec![ty],
        }
    }

    fn fields_of(&self, ty: TypeId) -> Option<&'a [Field]> {
        match &self.schema[ty] {
            Type::Record(fields) if !fields.is_empty() => Some(fields),
            _ => None,
        }
    }

    /// Gives `None` where the walk goes no deeper.
    fn inside<T>(&mut self, ty: TypeId, walk: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.open.contains(&ty) || self.open.len() >= MAX_LEVELS || self.types_entered >= MAX_ENTERED_TYPES {
            return None;
        }
        self.types_entered += 1;
        self.open.push(ty);
        let found = walk(self);
        self.open.pop();
        Some(found)
    }

    fn columns(&mut self, record: TypeId) -> Option<Vec<NamedType>> {
        let fields = self.fields_of(record)?;
        self.inside(record, |walk| fields.iter().flat_map(|field| walk.columns_of_field(field)).collect())
    }

    fn columns_of_field(&mut self, field: &Field) -> Vec<NamedType> {
        let (nulls, values): (Vec<_>, Vec<_>) =
            self.branches(field.ty).into_iter().partition(|ty| matches!(self.schema[*ty], Type::Null));
        if let [only] = values[..]
            && let Some(inner) = self.columns(only)
        {
            let nest = |column: NamedType| {
                let ty = if nulls.is_empty() { column.ty } else { nullable(column.ty) };
                NamedType::new(format!("{}.{}", field.name, column.name), ty)
            };
            return inner.into_iter().map(nest).collect();
        }
        vec![NamedType::new(&field.name, self.column_type(field.ty))]
    }

    fn column_type(&mut self, ty: TypeId) -> ColumnType {
        common_type(self.branches(ty).into_iter().map(|branch| self.branch_type(branch)).collect())
    }

    /// `Nothing` for null.
    fn branch_type(&mut self, ty: TypeId) -> ColumnType {
        let composite = match self.schema[ty] {
            Type::Null => return ColumnType::Nothing,
            Type::Scalar(scalar) => return scalar_type(scalar),
            // An `Enum` would refuse the symbols that later schemas add.
            Type::Enum(_) => return ColumnType::LowCardinality(Box::new(ColumnType::String)),
            Type::Array(item) => self.inside(ty, |walk| ColumnType::Array(Box::new(walk.column_type(item)))),
            Type::Map(value) => {
                self.inside(ty, |walk| ColumnType::Map(Box::new(ColumnType::String), Box::new(walk.column_type(value))))
            }
            Type::Record(_) | Type::Union(_) => self.tuple(ty),
        };
        composite.unwrap_or(ColumnType::String)
    }

    fn tuple(&mut self, record: TypeId) -> Option<ColumnType> {
        let fields = self.fields_of(record)?;
        self.inside(record, |walk| {
            let member = |field: &Field| TupleField { name: Some(field.name.clone()), ty: walk.column_type(field.ty) };
            ColumnType::Tuple(fields.iter().map(member).collect())
        })
    }
}

/// A type that takes the values of all of `types`, in which `Nothing` stands for null.
fn common_type(mut types: Vec<ColumnType>) -> ColumnType {
    let has_null = types.iter().any(|ty| *ty == ColumnType::Nothing || ty.is_nullable());
    types.retain(|ty| *ty != ColumnType::Nothing);
    let common = match &types[..] {
        [] => ColumnType::String,
        [first, rest @ ..] if rest.iter().all(|ty| ty.base() == first.base()) => first.clone(),
        _ if types.iter().all(ColumnType::is_signed) => ColumnType::Int64,
        _ if types.iter().all(|ty| ty.is_float() || *ty.base() == ColumnType::Int32) => ColumnType::Float64,
        _ => ColumnType::String,
    };
    if has_null { nullable(common) } else { common }
}

fn nullable(ty: ColumnType) -> ColumnType {
    match ty {
        ColumnType::LowCardinality(inner) => ColumnType::LowCardinality(Box::new(inner.nullable())),
        other => other.nullable(),
    }
}

fn scalar_type(scalar: Scalar) -> ColumnType {
    match scalar {
        Scalar::Boolean => ColumnType::Bool,
        Scalar::Int | Scalar::TimeOfDay { ticks_per_second: 1_000 } => ColumnType::Int32,
        Scalar::Long | Scalar::TimeOfDay { .. } => ColumnType::Int64,
        Scalar::Float => ColumnType::Float32,
        Scalar::Double => ColumnType::Float64,
        Scalar::Bytes(Length::Fixed(bytes @ 1..)) => ColumnType::FixedString(bytes),
        Scalar::Decimal { precision: precision @ ..=MAX_DECIMAL_PRECISION, scale, .. } => {
            ColumnType::Decimal { precision: precision as u8, scale: scale as u8 }
        }
        Scalar::String => ColumnType::String,
        Scalar::Bytes(_) => ColumnType::byte_array(),
        Scalar::Decimal { .. } | Scalar::BigDecimal | Scalar::VariableScaleDecimal => ColumnType::String,
        Scalar::UuidText | Scalar::Uuid(_) => ColumnType::Uuid,
        Scalar::Date => ColumnType::Date32,
        Scalar::Timestamp { ticks_per_second } | Scalar::LocalTimestamp { ticks_per_second } => {
            ColumnType::DateTime64 { precision: ticks_per_second.ilog10() as u8, zone: None }
        }
        Scalar::DurationPart => ColumnType::UInt32,
    }
}
