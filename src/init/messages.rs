//! The sampled messages, and what the real decoder makes of them.

use std::sync::Arc;

use anyhow::Result;
use rollhouse_formats::{
    Block, DecodeError, InputColumn, Mapping, Message, MessageDecoder, MessageFormat, RegistrySchema, SchemaId,
};
use rollhouse_ingest::Sample;

/// Stands for the timestamp of each message, which a sample does not keep.
const TIMESTAMP_MS: i64 = 1_800_000_000_000;

#[derive(Default)]
pub struct Messages {
    /// Each without its framing, and with the index of its schema.
    pub bodies: Vec<(Vec<u8>, Option<usize>)>,
    pub schemas: Vec<Arc<RegistrySchema>>,
    /// They name schemas in a registry.
    pub framed: bool,
}

pub struct Trial {
    pub block: Block,
    /// One for each message that would be a dead letter.
    pub errors: Vec<String>,
}

impl Messages {
    pub fn new(sample: Sample) -> Self {
        let mut messages = Self { framed: sample.framed, ..Self::default() };
        for (body, schema) in sample.payloads {
            let index = schema.map(|schema| {
                messages.schemas.iter().position(|known| *known == schema).unwrap_or_else(|| {
                    messages.schemas.push(schema);
                    messages.schemas.len() - 1
                })
            });
            messages.bodies.push((body, index));
        }
        messages
    }

    pub fn count(&self) -> usize {
        self.bodies.len()
    }

    pub fn are_mostly(&self, holds: impl Fn(&[u8], Option<&RegistrySchema>) -> bool) -> bool {
        let schema = |index: &Option<usize>| index.map(|index| &*self.schemas[index]);
        self.bodies.iter().filter(|(body, index)| holds(body, schema(index))).count() * 2 > self.count()
    }

    pub fn decode(&self, format: &MessageFormat, columns: &[InputColumn], mapping: &Mapping) -> Result<Trial> {
        let mut decoder = MessageDecoder::new(format, columns, mapping)?;
        for (id, schema) in (0..).zip(&self.schemas) {
            decoder.learn(SchemaId::Number(id), Ok(schema.clone()));
        }
        let mut errors = Vec::new();
        for (body, index) in &self.bodies {
            let framing = index.map(|index| [[0].as_slice(), &(index as u32).to_be_bytes()].concat());
            let payload = [framing.as_deref().unwrap_or_default(), body].concat();
            match decoder.decode(&Message { payload: &payload, timestamp_ms: Some(TIMESTAMP_MS), ..Message::default() })
            {
                Ok(_) => {}
                Err(DecodeError::Bad(error)) => errors.push(error.to_string()),
                Err(_) => errors.push("its schema is not in the registry".to_owned()),
            }
        }
        Ok(Trial { block: decoder.finish(), errors })
    }
}
