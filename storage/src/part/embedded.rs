//! A few columns as a small Parquet file of their own, which gives the values in an index a stable stored form.

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::batch_bytes;
use crate::Result;

const SMALLEST_COMPRESSED_ROWS: usize = 4096;
const SMALLEST_COMPRESSED_BYTES: usize = 64 << 10;

pub(crate) fn encode_columns(rows: &RecordBatch) -> Result<Vec<u8>> {
    let is_large = rows.num_rows() >= SMALLEST_COMPRESSED_ROWS || batch_bytes(rows) >= SMALLEST_COMPRESSED_BYTES;
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(false)
        .set_compression(if is_large { Compression::ZSTD(ZstdLevel::try_new(1)?) } else { Compression::UNCOMPRESSED })
        .set_statistics_enabled(EnabledStatistics::None)
        .set_offset_index_disabled(true);
    let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), rows.schema(), options)?;
    writer.write(rows)?;
    Ok(writer.into_inner()?)
}

pub(crate) fn decode_columns(schema: SchemaRef, bytes: Bytes) -> Result<RecordBatch, ParquetError> {
    let options = ArrowReaderOptions::new().with_schema(schema.clone());
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(bytes, options)?;
    let rows = builder.with_batch_size(usize::MAX).build()?.next().transpose()?;
    Ok(rows.unwrap_or_else(|| RecordBatch::new_empty(schema)))
}
