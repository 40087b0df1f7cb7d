//! The parts of librdkafka that the `rdkafka` crate does not wrap. All of this crate's `unsafe` is below here, and
//! nothing that is exported needs any.

mod consumer;
mod polled;
mod token;
mod topic;
mod topic_id;

use std::ffi::c_int;
use std::time::Duration;

pub use consumer::Consumer;
pub use polled::{Event, Header, Polled, Record, Run};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::types::RDKafkaRespErr;
pub use token::set_token;
pub use topic_id::topic_id;

fn check(code: RDKafkaRespErr) -> KafkaResult<()> {
    match code {
        RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR => Ok(()),
        code => Err(KafkaError::Global(code.into())),
    }
}

/// Rounded up, so that a wait for a deadline does not end just before it.
fn milliseconds(timeout: Duration) -> c_int {
    timeout.as_micros().div_ceil(1000).try_into().unwrap_or(c_int::MAX)
}
