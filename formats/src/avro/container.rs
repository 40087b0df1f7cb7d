//! Messages that are whole container files: a header with the schema, and then blocks of values.

use apache_avro::Codec;

use super::AvroPlan;
use super::cursor::{Cursor, invalid};
use super::library::{self, MAX_UNPACKED_BYTES};
use super::run::MAX_ROWS;
use crate::error::{Error, Result};
use crate::message::{RegistrySchema, Rows, SchemaKind};

const MAGIC: &[u8] = b"Obj\x01";
/// A topic has few schemas at a time. Beyond this many, the one that has gone unused the longest is compiled again.
const MAX_CACHED_PLANS: usize = 32;

#[derive(Default)]
pub(crate) struct AvroContainers {
    /// By the text of their schemas, the latest first.
    plans: Vec<(String, Result<AvroPlan>)>,
    /// May refuse a schema before it is compiled.
    check: Option<fn(&RegistrySchema) -> Result<()>>,
}

impl AvroContainers {
    pub fn checking(check: fn(&RegistrySchema) -> Result<()>) -> Self {
        Self { plans: Vec::new(), check: Some(check) }
    }

    pub fn decode(&mut self, message: &[u8], rows: &mut Rows) -> Result<()> {
        let mut cursor = Cursor::new(message);
        let header = Header::read(&mut cursor)?;
        let codec = library::codec_named(header.codec)?;
        let plan = self.plan_for(header.schema, rows)?;
        let (mut room_bytes, row_limit) = (MAX_UNPACKED_BYTES, rows.count() + MAX_ROWS);
        while !cursor.is_at_end() {
            let count = cursor.long()?;
            let count = u64::try_from(count).map_err(|_| invalid(format_args!("a block claims {count} values")))?;
            let block = cursor.bytes()?;
            if cursor.array()? != header.sync_marker {
                return Err(invalid("a block does not end with the container's sync marker"));
            }
            let unpacked =
                (codec != Codec::Null).then(|| library::unpack(codec, block, &mut room_bytes)).transpose()?;
            cursor.read_nested(unpacked.as_deref().unwrap_or(block), |block| {
                block.expect_room_for(count, plan.schema.size(plan.schema.top).least_bytes)?;
                (0..count).try_for_each(|_| plan.decode_value(block, rows, row_limit))
            })?;
        }
        Ok(())
    }

    fn plan_for(&mut self, schema: &str, rows: &Rows) -> Result<&mut AvroPlan> {
        match self.plans.iter().position(|(text, _)| text == schema) {
            Some(index) => self.plans[..=index].rotate_right(1),
            None => {
                self.plans.truncate(MAX_CACHED_PLANS - 1);
                let writer = schema_of(schema);
                let checked = self.check.map_or(Ok(()), |check| check(&writer));
                self.plans.insert(0, (writer.text.clone(), checked.and_then(|()| AvroPlan::compile(&writer, rows))));
            }
        }
        self.plans[0].1.as_mut().map_err(|error| error.clone())
    }
}

/// The writer's schema, if the message is a container file.
pub fn avro_container_schema(message: &[u8]) -> Option<RegistrySchema> {
    Header::read(&mut Cursor::new(message)).ok().map(|header| schema_of(header.schema))
}

pub(super) fn schema_of(text: &str) -> RegistrySchema {
    RegistrySchema { kind: SchemaKind::Avro, text: text.to_owned(), references: Vec::new() }
}

struct Header<'a> {
    schema: &'a str,
    codec: &'a [u8],
    sync_marker: [u8; 16],
}

impl<'a> Header<'a> {
    fn read(cursor: &mut Cursor<'a>) -> Result<Self> {
        match cursor.fixed(MAGIC.len()) {
            Ok(MAGIC) => {}
            Ok([0, ..]) => {
                return Err(Error::new(
                    "the message is not an Avro container file; it seems to name a schema in a registry, so give the source one",
                ));
            }
            _ => return Err(Error::new("the message is not an Avro container file, which starts with `Obj`")),
        }
        let (mut schema, mut codec) = (None, b"null".as_slice());
        cursor.items(2, |cursor| {
            match cursor.bytes()? {
                b"avro.schema" => schema = Some(cursor.string()?),
                b"avro.codec" => codec = cursor.bytes()?,
                _ => _ = cursor.bytes()?,
            }
            Ok(())
        })?;
        let schema = schema.ok_or_else(|| invalid("the container has no schema"))?;
        Ok(Self { schema, codec, sync_marker: cursor.array()? })
    }
}
