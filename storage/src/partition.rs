//! The names of a partition.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use rollhouse_config::Table;
use rollhouse_formats::{ColumnType, quote_string, text_column};
use rollhouse_sql::ErrorKind;
use xxhash_rust::xxh3::xxh3_128;

use crate::Result;

#[derive(Clone)]
pub(crate) struct Partition {
    pub id: String,
    /// The key's value as text.
    pub value: String,
}

/// The id of the partition whose key has these values: one row, of the key's types.
pub fn partition_id(table: &Table, values: &[ArrayRef]) -> Result<String> {
    Ok(Partition::of(table, values)?.id)
}

impl Partition {
    /// Keys made of integers, dates and times have ClickHouse's ids. Any other has a hash of its values.
    pub fn of(table: &Table, values: &[ArrayRef]) -> Result<Self> {
        let fits = |(key, value): (&rollhouse_sql::Expr, &ArrayRef)| {
            value.len() == 1 && *value.data_type() == key.ty().arrow_type()
        };
        if values.len() != table.partition_by.len() || !table.partition_by.iter().zip(values).all(fits) {
            let types: Vec<_> = table.partition_by.iter().map(|key| key.ty().to_string()).collect();
            let message = format!("a partition of {} is named by values of ({})", table.name, types.join(", "));
            return Err(ErrorKind::Type.error(message).into());
        }
        if values.is_empty() {
            return Ok(Self { id: "all".into(), value: "tuple()".into() });
        }
        let (mut shown, mut identities, mut readable) = (Vec::new(), Vec::new(), true);
        for (key, value) in table.partition_by.iter().zip(values) {
            let ty = key.ty();
            let texts = text_column(ty, value).map_err(|error| ErrorKind::BadValue.error(error.to_string()))?;
            let text = texts.is_valid(0).then(|| texts.value(0));
            let is_bare = ty.is_number() || *ty.base() == ColumnType::Bool || value.data_type().is_nested();
            shown.push(match text {
                Some(text) if is_bare || values.len() == 1 => text.to_owned(),
                Some(text) => quote_string(text),
                None => "NULL".to_owned(),
            });
            let number = text.map(|text| as_number(ty, value, text)).transpose()?.flatten();
            readable &= number.is_some();
            identities.push(number.or_else(|| text.map(|text| identity(value, text))).unwrap_or_else(|| "null".into()));
        }
        let joined = identities.join("-");
        Ok(Self {
            id: if readable { joined } else { format!("{:032x}", xxh3_128(joined.as_bytes())) },
            value: if values.len() == 1 { shown.concat() } else { format!("({})", shown.join(",")) },
        })
    }
}

/// A time is taken as a number because its text is ambiguous in the hour when clocks go back.
fn as_number(ty: &ColumnType, value: &ArrayRef, text: &str) -> Result<Option<String>> {
    Ok(match ty.base() {
        _ if ty.is_integer() => Some(text.to_owned()),
        ColumnType::Date => Some(text.replace('-', "")),
        ColumnType::Bool
        | ColumnType::Enum(_)
        | ColumnType::Ipv4
        | ColumnType::Date32
        | ColumnType::DateTime(_)
        | ColumnType::DateTime64 { .. } => {
            Some(cast(value, &DataType::Int64)?.as_primitive::<Int64Type>().value(0).to_string())
        }
        _ => None,
    })
}

/// Differs whenever the values do, also when joined to others.
fn identity(value: &ArrayRef, text: &str) -> String {
    match value.as_fixed_size_binary_opt() {
        Some(bytes) => bytes.value(0).iter().map(|byte| format!("{byte:02x}")).collect(),
        None => format!("{}:{text}", text.len()),
    }
}
