//! How Confluent's serializers name a message's schema: before the payload, or in a header.

use std::fmt;

use uuid::Uuid;

use super::{Message, SchemaKind};
use crate::error::{Error, Result, shorten};

const SCHEMA_ID_HEADER: &str = "__value_schema_id";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SchemaId {
    Number(u32),
    Guid([u8; 16]),
}

impl SchemaId {
    /// Splits off the byte 0 and a big-endian number, or the byte 1 and a GUID.
    #[inline]
    pub fn split(framed: &[u8]) -> Option<(Self, &[u8])> {
        match framed.split_first()? {
            (0, rest) => rest.split_first_chunk().map(|(id, body)| (Self::Number(u32::from_be_bytes(*id)), body)),
            (1, rest) => rest.split_first_chunk().map(|(guid, body)| (Self::Guid(*guid), body)),
            _ => None,
        }
    }
}

impl fmt::Display for SchemaId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(out),
            Self::Guid(guid) => Uuid::from_bytes(*guid).fmt(out),
        }
    }
}

/// The id of a message's schema, and what that schema describes. Protobuf's starts with its message indexes.
///
/// The header is asked first, as Confluent's deserializers do: the payload beside it is bare, and may start with any byte.
#[inline]
pub(super) fn framed_body<'a>(
    message: &Message<'a>,
    kind: SchemaKind,
    scratch: &'a mut Vec<u8>,
) -> Result<(SchemaId, &'a [u8])> {
    let Some(header) = message.header(SCHEMA_ID_HEADER) else {
        return SchemaId::split(message.payload).ok_or_else(|| not_framed(message.payload, kind));
    };
    match SchemaId::split(header) {
        Some((id, [])) => Ok((id, message.payload)),
        Some((id, indexes)) if kind == SchemaKind::Protobuf => {
            scratch.clear();
            scratch.extend_from_slice(indexes);
            scratch.extend_from_slice(message.payload);
            Ok((id, scratch))
        }
        _ => Err(Error::new(format_args!("the header {SCHEMA_ID_HEADER} does not hold the id of a schema for {kind}"))),
    }
}

/// JSON describes itself, so its schema's id is skipped.
#[inline]
pub(super) fn json_body(payload: &[u8]) -> &[u8] {
    SchemaId::split(payload).map_or(payload, |(_, body)| body)
}

/// For an error from a JSON source.
#[cold]
pub(super) fn with_framing_advice(error: Error, payload: &[u8]) -> Error {
    match SchemaId::split(payload) {
        Some((id, body)) if !looks_like_json(body) => Error::new(format_args!(
            "the message names schema {id} of a registry, and is not JSON; set the source's format to Avro or Protobuf"
        )),
        _ => error,
    }
}

#[cold]
fn not_framed(payload: &[u8], kind: SchemaKind) -> Error {
    let seems = match (payload, str::from_utf8(payload)) {
        ([], _) => "it is empty".to_owned(),
        ([0 | 1, ..], _) => "it is cut off".to_owned(),
        ([b'O', b'b', b'j', 1, ..], _) => "it is an Avro container file, which needs no registry".to_owned(),
        (_, Ok(text)) if looks_like_json(payload) => format!("it seems to be JSON: {}", shorten(text)),
        (_, Ok(text)) if !text.contains(|letter: char| letter.is_control() && !letter.is_whitespace()) => {
            format!("it is plain text: {:?}", shorten(text))
        }
        _ => "if the producer uses no registry, give the source a schema file".to_owned(),
    };
    Error::new(format_args!(
        "expected {kind} with the id of its schema at the start or in the header {SCHEMA_ID_HEADER}, but the message has \
         none; {seems}"
    ))
}

fn looks_like_json(bytes: &[u8]) -> bool {
    matches!(bytes.trim_ascii_start(), [b'{' | b'[', ..])
}
