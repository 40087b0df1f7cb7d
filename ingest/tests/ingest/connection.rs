//! Properties and logins. The mock cluster speaks neither TLS nor SASL, so here they can only fail.

use rollhouse_config::{Connection, OAuth, Source};
use serde_json::json;

use crate::brokers::{Brokers, TOPIC};
use crate::node::{EVENTS, Node, all, problem, source};
use crate::web::Web;

fn with(brokers: &Brokers, properties: &[(&str, &str)], oauth: Option<OAuth>) -> Source {
    let properties = properties.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
    Source { connection: Connection { properties, oauth }, ..source(brokers) }
}

#[tokio::test]
async fn a_users_fetch_properties_work() {
    let (brokers, node) = (Brokers::new(2), Node::new(EVENTS).await);
    let sets = [
        [("queued.min.messages", "50000"), ("fetch.max.bytes", "20000000")],
        [("message.max.bytes", "20000000"), ("fetch.message.max.bytes", "4096")],
    ];
    for (first, properties) in [0, 100].into_iter().zip(sets) {
        brokers.send_numbers(TOPIC, 2, first..first + 100);
        node.ingest(with(&brokers, &properties, None), 100).await;
    }
    assert_eq!(node.numbers().await, all(Some(0..200)));
}

#[tokio::test]
async fn a_failed_login_or_a_bad_certificate_is_the_problem_without_any_secret() {
    let (brokers, node) = (Brokers::new(1), Node::new(EVENTS).await);
    let login = |mechanism| {
        [
            ("security.protocol", "sasl_plaintext"),
            ("sasl.mechanisms", mechanism),
            ("sasl.username", "me"),
            ("sasl.password", "hunter2"),
        ]
    };
    let bad_key = [("security.protocol", "ssl"), ("ssl.key.pem", "hunter2")];
    for (properties, words) in [(&login("SCRAM-SHA-512")[..], "SASL"), (&bad_key, "ssl.key.pem")] {
        let sources = node.start(with(&brokers, properties, None));
        assert!(!format!("{:?}", problem(&sources, words).await).contains("hunter2"));
        sources.shutdown().await;
    }
}

#[tokio::test]
async fn a_token_is_requested_until_it_is_given_and_then_the_login_is_tried() {
    let (brokers, node, web) = (Brokers::new(1), Node::new(EVENTS).await, Web::start().await);
    web.answer("/token", "401 Unauthorized", "hunter2 is wrong");
    let (url, client_secret) = (format!("{}/token", web.url), "hunter2".into());
    let oauth = OAuth::ClientCredentials { url, client_id: "me".into(), client_secret, scope: None };
    let properties = [("security.protocol", "sasl_plaintext"), ("sasl.mechanisms", "OAUTHBEARER")];
    let sources = node.start(with(&brokers, &properties, Some(oauth)));
    assert!(!format!("{:?}", problem(&sources, "401").await).contains("hunter2"));
    web.json("/token", json!({"access_token": "opaque", "expires_in": 3600}));
    problem(&sources, "SASL").await;
    sources.shutdown().await;
    assert!(web.requests()[0].contains("authorization: Basic bWU6aHVudGVyMg=="));
}
