//! Avro from a schema registry, and what each of its answers leads to.

use rdkafka::producer::BaseRecord;
use rollhouse_config::{Connection, Registry, RegistryAuth, Source};
use rollhouse_formats::{AvroFormat, MessageFormat};
use rollhouse_ingest::{ControlError, SourceState, sample};
use serde_json::json;

use crate::brokers::{Brokers, TOPIC};
use crate::node::{DEAD_LETTERS, EVENTS, Node, all, committed, problem, source, status, until};
use crate::web::Web;

const NUMBER: &str = r#"{"type":"record","name":"Event","fields":[{"name":"n","type":"long"}]}"#;
const NO_SUCH_SCHEMA: &str = r#"{"error_code":40403,"message":"Schema not found"}"#;

fn avro(brokers: &Brokers, url: &str) -> Source {
    let registry = Some(Registry::from_url(url).unwrap());
    Source { format: MessageFormat::Avro(AvroFormat::Registry), registry, ..source(brokers) }
}

/// Sends each small number under its schema's id.
fn send(brokers: &Brokers, messages: &[(u32, u8)]) {
    let payloads: Vec<_> = messages.iter().map(|(id, n)| [&[0][..], &id.to_be_bytes(), &[2 * n]].concat()).collect();
    brokers.send(&payloads.iter().map(|payload| (&b""[..], Some(&payload[..]))).collect::<Vec<_>>());
}

#[tokio::test]
async fn only_no_such_schema_makes_a_dead_letter_and_every_other_answer_is_waited_out() {
    let (brokers, node, web, elsewhere) =
        (Brokers::new(1), Node::new(EVENTS).await, Web::start().await, Web::start().await);
    web.json("/sr/schemas/ids/1", json!({"schema": NUMBER}));
    web.answer("/sr/schemas/ids/2", "503 Service Unavailable", "");
    web.answer("/sr/schemas/ids/3", "404 Not Found", NO_SUCH_SCHEMA);
    send(&brokers, &[(1, 0), (2, 1), (3, 50), (u32::MAX, 51), (1, 2)]);
    let sources = node.start(avro(&brokers, &format!("{}/sr/", web.url.replace("://", "://me:p/w+d@"))));
    status(&sources, |status| status.counters.rows == 1 && status.state == SourceState::Waiting).await;

    let redirect = format!("307 Temporary Redirect\r\nlocation: {}/schemas/ids/2", elsewhere.url);
    for (answer, body, words) in [
        ("503 Service Unavailable", "", "503"),
        ("401 Unauthorized", "p/w+d is wrong", "check the registry's credentials"),
        ("404 Not Found", "<html>", "404"),
        ("200 OK", "<html>", "not with a schema"),
        (&redirect, "", "not followed"),
    ] {
        web.answer("/sr/schemas/ids/2", answer, body);
        let status = problem(&sources, words).await;
        assert_eq!((status.counters.messages, status.lag), (1, 4));
        assert!(!format!("{status:?}").contains("p/w+d"));
    }
    web.answer("/sr/schemas/ids/2", "307 Temporary Redirect\r\nlocation: /sr/schemas/ids/1", "");
    committed(&sources, 5).await;
    sources.shutdown().await;

    assert_eq!(node.numbers().await, [0, 1, 2]);
    assert_eq!(node.rows(DEAD_LETTERS, &["offset"]).await, ["2", "3"]);
    assert!(web.requests().iter().all(|request| request.contains("authorization: Basic bWU6cC93K2Q=")));
    assert_eq!(elsewhere.requests(), [""; 0]);
}

#[tokio::test]
async fn a_silent_registry_holds_up_neither_other_partitions_nor_a_stop() {
    let (brokers, node, web) = (Brokers::new(2), Node::new(EVENTS).await, Web::start().await);
    web.json("/schemas/ids/1", json!({"schema": NUMBER}));
    send(&brokers, &[(1, 0), (2, 1), (1, 2)]);
    let sources = node.start(avro(&brokers, &web.url));
    until(|| (web.requests().len() == 2).then_some(()).ok_or_else(|| format!("{:?}", web.requests()))).await;
    let producer = brokers.producer(&[]);
    producer.send(BaseRecord::<(), _>::to(TOPIC).partition(1).payload(&[0, 0, 0, 0, 1, 6])).unwrap();
    status(&sources, |status| status.counters.messages == 2).await;
    sources.shutdown().await;
    assert_eq!(node.numbers().await, [0, 3]);

    web.json("/schemas/ids/2", json!({"schema": NUMBER}));
    node.ingest(avro(&brokers, &web.url), 2).await;
    assert_eq!(node.numbers().await, [0, 1, 2, 3]);
}

#[tokio::test]
async fn a_guid_in_a_header_with_references_is_replayed_once_it_exists_and_then_cached() {
    let (brokers, node, web) = (Brokers::new(1), Node::new(EVENTS).await, Web::start().await);
    let path = "/schemas/guids/ffffffff-ffff-ffff-ffff-ffffffffffff";
    web.answer(path, "404 Not Found", NO_SUCH_SCHEMA);
    let header = [&[1][..], &[0xff; 16]].concat();
    brokers.send_at(1000, &[14, 0], &[("__value_schema_id", &header)]);
    let mut source = avro(&brokers, &web.url);
    source.registry.as_mut().unwrap().auth = Some(RegistryAuth::Bearer("t0ken".into()));
    let sources = node.start(source);
    assert_eq!(committed(&sources, 1).await.counters.dead_letters, 1);

    let uses = |name: &str, subject: &str| json!([{"name": name, "subject": subject, "version": 3}]);
    let record = |name: &str, fields| json!({"type": "record", "name": name, "fields": fields}).to_string();
    let event = record("Event", json!([{"name": "n", "type": "long"}, {"name": "extra", "type": "Extra"}]));
    let extra = record("Extra", json!([{"name": "kind", "type": "Kind"}]));
    web.json(path, json!({"schema": event, "references": uses("Extra", "a/b")}));
    web.json("/subjects/a%2Fb/versions/3", json!({"schema": extra, "references": uses("Kind", "kind")}));
    web.json("/subjects/kind/versions/3", json!({"schema": r#"{"type":"enum","name":"Kind","symbols":["A"]}"#}));
    assert_eq!(sources.replay("events").await.unwrap().replayed, 1);
    brokers.send_at(1000, &[16, 0], &[("__value_schema_id", &header)]);
    committed(&sources, 2).await;
    sources.shutdown().await;

    assert_eq!(node.numbers().await, [7, 8]);
    assert_eq!(web.requests().iter().filter(|request| request.contains("authorization: Bearer t0ken")).count(), 4);
}

#[tokio::test]
async fn a_sample_has_recent_messages_and_their_schemas_and_commits_nothing() {
    let (brokers, web, plain) = (Brokers::new(2), Web::start().await, Connection::default());
    let registry = Registry::from_url(&web.url).unwrap();
    let take = |topic, most| sample(&brokers.address, &plain, Some(&registry), topic, most);
    assert!(take(TOPIC, 10).await.unwrap().payloads.is_empty());
    assert!(matches!(take("other", 10).await, Err(ControlError::Invalid(_))));

    web.json("/schemas/ids/1", json!({"schema": NUMBER}));
    send(&brokers, &(0..30).map(|n| (1, n)).collect::<Vec<_>>());
    brokers.send(&[(&b"gone"[..], None); 8]);
    let few = take(TOPIC, 2).await.unwrap();
    assert!(few.framed && few.payloads.len() == 2);
    assert!(few.payloads.iter().all(|(body, schema)| body[0] >= 40 && schema.as_ref().unwrap().text == NUMBER));
    let mut every: Vec<_> =
        take(TOPIC, 32).await.unwrap().payloads.iter().map(|(body, _)| i64::from(body[0] / 2)).collect();
    every.sort_unstable();
    assert_eq!(every, all(Some(0..30)));
    assert_eq!(brokers.group_offset(0), None);
}
