//! A topic's id, which only the admin interface gives.

use std::ffi::CString;
use std::ptr;

use rdkafka::bindings as c;
use rdkafka::client::{Client, ClientContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::types::RDKafkaAdminOp;

use super::{check, milliseconds};
use crate::kafka::{REQUEST_TIMEOUT, TopicId};

/// Asks `broker`, so that the answer does not depend on the controller being up. Blocks.
pub fn topic_id(client: &Client<impl ClientContext>, broker: i32, topic: &str) -> KafkaResult<Option<TopicId>> {
    let name = CString::new(topic)?;
    let handle = client.native_ptr();
    // SAFETY: the client outlives the call. The request copies its arguments, a null buffer of no size is allowed for
    // the text of an error, and each object made here is destroyed once, after its last use.
    unsafe {
        let queue = c::rd_kafka_queue_new(handle);
        let topics = c::rd_kafka_TopicCollection_of_topic_names([name.as_ptr()].as_mut_ptr(), 1);
        let options = c::rd_kafka_AdminOptions_new(handle, RDKafkaAdminOp::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS);
        c::rd_kafka_AdminOptions_set_broker(options, broker, ptr::null_mut(), 0);
        c::rd_kafka_AdminOptions_set_request_timeout(options, milliseconds(REQUEST_TIMEOUT), ptr::null_mut(), 0);
        c::rd_kafka_DescribeTopics(handle, topics, options, queue);
        c::rd_kafka_AdminOptions_destroy(options);
        c::rd_kafka_TopicCollection_destroy(topics);

        let answer = c::rd_kafka_queue_poll(queue, milliseconds(2 * REQUEST_TIMEOUT));
        let mut id = Err(KafkaError::Global(RDKafkaErrorCode::OperationTimedOut));
        if !answer.is_null() {
            id = read_answer(answer);
            c::rd_kafka_event_destroy(answer);
        }
        c::rd_kafka_queue_destroy(queue);
        id
    }
}

/// # Safety
/// `answer` is the live result of `rd_kafka_DescribeTopics`.
unsafe fn read_answer(answer: *mut c::rd_kafka_event_t) -> KafkaResult<Option<TopicId>> {
    // SAFETY: all that is read belongs to `answer`, and the list is read only if it is not empty.
    let (high, low) = unsafe {
        check(c::rd_kafka_event_error(answer))?;
        let mut count = 0;
        let topics =
            c::rd_kafka_DescribeTopics_result_topics(c::rd_kafka_event_DescribeTopics_result(answer), &mut count);
        if count == 0 {
            return Err(KafkaError::Global(RDKafkaErrorCode::UnknownTopicOrPartition));
        }
        let error = c::rd_kafka_TopicDescription_error(*topics);
        if !error.is_null() {
            check(c::rd_kafka_error_code(error))?;
        }
        let id = c::rd_kafka_TopicDescription_topic_id(*topics);
        (c::rd_kafka_Uuid_most_significant_bits(id), c::rd_kafka_Uuid_least_significant_bits(id))
    };
    Ok(((high, low) != (0, 0)).then_some(TopicId((high ^ low) & i64::MAX)))
}
