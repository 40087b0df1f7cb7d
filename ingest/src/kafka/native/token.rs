//! Hands a client its OAUTHBEARER token, which the `rdkafka` crate does only from inside a poll.

use std::ffi::CString;
use std::ptr;

use rdkafka::bindings as c;
use rdkafka::client::{Client, ClientContext};
use rdkafka::error::KafkaResult;
use rdkafka::types::RDKafka;

use super::check;
use crate::kafka::oauth::Token;

pub fn set_token(client: &Client<impl ClientContext>, token: &Token) -> KafkaResult<()> {
    // SAFETY: the client outlives the call.
    unsafe { set_token_of(client.native_ptr(), token) }
}

/// # Safety
/// `handle` is live.
pub(super) unsafe fn set_token_of(handle: *mut RDKafka, token: &Token) -> KafkaResult<()> {
    let value = CString::new(token.value.expose())?;
    // The principal only labels the library's debugging output; the broker takes it from the token.
    let principal = c"rollhouse";
    let mut reason = [0; 256];
    // SAFETY: the strings are terminated and are copied, there are no extensions, and `reason` has the size given.
    check(unsafe {
        c::rd_kafka_oauthbearer_set_token(
            handle,
            value.as_ptr(),
            token.expires_ms,
            principal.as_ptr(),
            ptr::null_mut(),
            0,
            reason.as_mut_ptr(),
            reason.len(),
        )
    })
}
