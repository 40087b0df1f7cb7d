//! Puts one message into the batch, as rows or as a dead letter, once its schema is known.

use std::time::{Duration, Instant};

use rollhouse_formats::{DecodeError, Message, Needs, SchemaId};

use super::{Reader, cannot_go_on};
use crate::kafka::{Header, Record};
use crate::lane::Restart;
use crate::registry::Verdict;

/// When a schema takes longer than this, the partition that needs it is set aside, and the others are read.
const SCHEMA_PATIENCE: Duration = Duration::from_millis(500);

impl Reader {
    /// Whether the message is now in the batch. It is not if its partition was set aside for want of a schema.
    #[inline]
    pub(super) fn decode<'polled>(
        &mut self,
        index: usize,
        record: Record<'polled>,
        needs: Needs,
        headers: &mut Vec<Header<'polled>>,
    ) -> Result<bool, Restart> {
        let Some(payload) = record.payload else {
            self.builder.add_tombstone();
            return Ok(true);
        };
        if needs.headers {
            record.read_headers(headers);
        }
        let timestamp_ms = if needs.timestamp { record.timestamp_ms() } else { None };
        loop {
            let partition = &self.cursors[index].partition;
            let (key, topic, offset) = (record.key, &*partition.topic, record.offset);
            let message = Message { payload, key, topic, partition: partition.number, offset, timestamp_ms, headers };
            match self.builder.add(partition, &message) {
                Ok(()) => return Ok(true),
                Err(DecodeError::Bad(error)) => {
                    let mut headers = Vec::new();
                    record.read_headers(&mut headers);
                    let whole = Message { timestamp_ms: record.timestamp_ms(), headers: &headers, ..message };
                    self.builder.reject(partition, &whole, error.to_string());
                    return Ok(true);
                }
                Err(DecodeError::NeedsSchema(id)) => match self.wait_for_schema(index, id)? {
                    Some(verdict) => self.builder.learn(id, verdict),
                    None => return Ok(false),
                },
            }
        }
    }

    /// If it does not come soon, this sets the partition aside until it does.
    #[cold]
    fn wait_for_schema(&mut self, index: usize, id: SchemaId) -> Result<Option<Verdict>, Restart> {
        if !self.verdicts.contains_key(&id) && !self.awaited.contains_key(&id) {
            self.awaited.insert(id, Vec::new());
            self.schema_requests.send(id).map_err(|_| Restart::Outdated)?;
            let deadline = Instant::now() + SCHEMA_PATIENCE;
            while self.awaited.contains_key(&id) && !self.is_finishing {
                let timeout = deadline.saturating_duration_since(Instant::now());
                let Ok(command) = self.commands.recv_timeout(timeout) else { break };
                self.obey(command)?;
            }
        }
        if let Some(set_aside) = self.awaited.get_mut(&id) {
            set_aside.push(index);
            self.cursors.halt(&self.consumer, index).map_err(cannot_go_on)?;
        }
        Ok(self.verdicts.remove(&id))
    }
}
