//! Which of librdkafka's properties a config may set.

use rollhouse_sql::{ErrorKind, Result, suggestion};

use super::connection::{MECHANISM, MECHANISMS, PROTOCOL, PROTOCOLS, choose};
use crate::Secret;

/// Names, or their beginnings, each list with the reason why.
const REFUSED: [(&[&str], &str); 9] = [
    (
        &["enable.auto.commit", "enable.auto.offset.store", "auto.commit.", "offset.store."],
        "offsets are stored with the rows, and anything else would lose or repeat some",
    ),
    (&["auto.offset.reset"], "it would skip or repeat messages unnoticed; use `start_at` and `halt_on_gap`"),
    (&["isolation.level"], "only committed transactions are read, so that aborted rows are never stored"),
    (&["bootstrap.servers", "metadata.broker.list"], "it is set from `brokers`"),
    (&["group.id"], "it is set from `group`"),
    (&["sasl.oauthbearer."], "rollhouse gets the tokens, as `sasl` says"),
    (
        &[
            "enable.partition.eof",
            "allow.auto.create.topics",
            "statistics.interval.ms",
            "enabled_events",
            "log.queue",
            "internal.termination.signal",
        ],
        "rollhouse relies on its own value",
    ),
    (&["plugin.library.paths", "ssl.engine.", "ssl.providers"], "it loads code into the server"),
    (&["sasl.kerberos."], "Kerberos runs shell commands, and is not built in"),
];

/// All the other properties of a consumer that take text. Listing them lets `check` find a mistyped one, and leaves no
/// way round `REFUSED` through an alias such as `topic.auto.offset.reset`.
const ALLOWED: &str = "api.version.fallback.ms api.version.request api.version.request.timeout.ms \
    broker.address.family broker.address.ttl broker.version.fallback builtin.features check.crcs \
    client.dns.lookup client.id client.rack client.software.name client.software.version connections.max.idle.ms \
    consume.callback.max.messages coordinator.query.interval.ms debug enable.metrics.push enable.random.seed \
    enable.sasl.oauthbearer.unsecure.jwt enable.sparse.connections enable.ssl.certificate.verification \
    fetch.error.backoff.ms fetch.max.bytes fetch.message.max.bytes fetch.min.bytes fetch.queue.backoff.ms \
    fetch.wait.max.ms group.instance.id group.protocol group.protocol.type group.remote.assignor \
    heartbeat.interval.ms https.ca.location https.ca.pem log.connection.close log.thread.name log_level \
    max.in.flight max.in.flight.requests.per.connection max.partition.fetch.bytes max.poll.interval.ms \
    max.poll.records message.copy.max.bytes message.max.bytes metadata.max.age.ms \
    metadata.recovery.rebootstrap.trigger.ms metadata.recovery.strategy partition.assignment.strategy \
    queued.max.messages.kbytes queued.min.messages receive.message.max.bytes reconnect.backoff.jitter.ms \
    reconnect.backoff.max.ms reconnect.backoff.ms retry.backoff.max.ms retry.backoff.ms sasl.mechanism \
    sasl.mechanisms sasl.oauthbearer.config sasl.password sasl.username security.protocol session.timeout.ms \
    socket.blocking.max.ms socket.connection.setup.timeout.ms socket.keepalive.enable socket.max.fails \
    socket.nagle.disable socket.receive.buffer.bytes socket.send.buffer.bytes socket.timeout.ms \
    ssl.ca.certificate.stores ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem \
    ssl.cipher.suites ssl.crl.location ssl.curves.list ssl.endpoint.identification.algorithm ssl.key.location \
    ssl.key.password ssl.key.pem ssl.keystore.location ssl.keystore.password ssl.sigalgs.list topic.blacklist \
    topic.metadata.propagation.max.ms topic.metadata.refresh.fast.cnt topic.metadata.refresh.fast.interval.ms \
    topic.metadata.refresh.interval.ms topic.metadata.refresh.sparse";

/// The property, with those that say how to log in spelled in one way.
pub(crate) fn vet(name: &str, value: Secret) -> Result<(&'static str, Secret)> {
    match ALLOWED.split_whitespace().find(|allowed| *allowed == name) {
        Some(PROTOCOL) => Ok((PROTOCOL, choose(name, value.expose(), &PROTOCOLS)?.into())),
        Some(MECHANISM | "sasl.mechanism") => Ok((MECHANISM, choose(name, value.expose(), &MECHANISMS)?.into())),
        Some(allowed) => Ok((allowed, value)),
        None => {
            let unprefixed = name.strip_prefix("topic.").unwrap_or(name);
            let refusal = REFUSED.iter().find(|(names, _)| names.iter().any(|start| unprefixed.starts_with(start)));
            Err(ErrorKind::Unsupported.error(match refusal {
                Some((_, reason)) => format!("the property `{name}` cannot be set: {reason}. Remove it"),
                None => format!(
                    "librdkafka's consumer has no property `{name}`: remove it{}",
                    suggestion(name, ALLOWED.split_whitespace())
                ),
            }))
        }
    }
}
