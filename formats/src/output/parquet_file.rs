//! The layout of a result that is given as Parquet.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, LogicalType, ZstdLevel};
use parquet::errors::Result;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::{SchemaDescriptor, Type, TypePtr};

use super::portable::UUID_EXTENSION;

/// A row group is held in memory until it ends.
const ROW_GROUP_BYTES: usize = 32 << 20;

pub(super) fn writer(schema: SchemaRef) -> Result<ArrowWriter<Vec<u8>>> {
    // Page indexes would be held until the footer.
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    let mut are_uuids = Vec::new();
    schema.fields().filter_leaves(|_, leaf| {
        are_uuids.push(leaf.extension_type_name() == Some(UUID_EXTENSION));
        true
    });
    let root =
        with_uuids(&ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr(), &mut are_uuids.into_iter())?;
    let options = ArrowWriterOptions::new().with_properties(properties.build());
    ArrowWriter::try_new_with_options(Vec::new(), schema, options.with_parquet_schema(SchemaDescriptor::new(root)))
}

pub(super) fn write(writer: &mut ArrowWriter<Vec<u8>>, batch: &RecordBatch) -> Result<()> {
    writer.write(batch)?;
    if writer.memory_size() >= ROW_GROUP_BYTES { writer.flush() } else { Ok(()) }
}

/// Gives UUIDs their logical type, which the library does only with a feature that we do not build.
fn with_uuids(node: &TypePtr, are_uuids: &mut dyn Iterator<Item = bool>) -> Result<TypePtr> {
    Ok(Arc::new(match &**node {
        Type::GroupType { basic_info, fields } => Type::GroupType {
            basic_info: basic_info.clone(),
            fields: fields.iter().map(|field| with_uuids(field, are_uuids)).collect::<Result<_>>()?,
        },
        Type::PrimitiveType { basic_info, physical_type, type_length, .. } => {
            if are_uuids.next() != Some(true) {
                return Ok(node.clone());
            }
            let leaf = Type::primitive_type_builder(basic_info.name(), *physical_type).with_length(*type_length);
            leaf.with_repetition(basic_info.repetition()).with_logical_type(Some(LogicalType::Uuid)).build()?
        }
    }))
}
