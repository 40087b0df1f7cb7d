use std::sync::Arc;

use clap::Parser;
use rollhouse_formats::{RegistrySchema, SchemaKind};
use rollhouse_ingest::Sample;
use serde_json::{Value, json};

use super::*;

const REGISTRY: [&str; 2] = ["--registry", "http://127.0.0.1:1"];

#[derive(Parser)]
struct CommandLine {
    #[command(flatten)]
    arguments: Arguments,
}

fn arguments(more: &[&str]) -> Arguments {
    CommandLine::parse_from([&["init", "--brokers", "127.0.0.1:1", "--topic", "shop.page-views"], more].concat())
        .arguments
}

struct Outcome {
    text: String,
    /// As the loaded config has them.
    columns: Vec<String>,
    dead_letters: usize,
}

impl Outcome {
    fn of(sample: Sample, more: &[&str]) -> Result<Self> {
        let (arguments, messages) = (arguments(more), Messages::new(sample));
        let text = compose(&arguments, &messages)?;
        let dead_letters = verify(&text, &arguments.output, &messages).with_context(|| text.clone())?.len();
        let config = Config::parse(&text, &arguments.output)?;
        let schema = config.plan(&Schema::new())?.schema;
        let columns = schema.table(&config.sources[0].table)?.columns.iter();
        Ok(Self {
            columns: columns.map(|column| format!("{} {}", column.name, column.ty)).collect(),
            text,
            dead_letters,
        })
    }

    fn of_json(count: i64, message: impl Fn(i64) -> Value) -> Self {
        Self::of(bare((0..count).map(|number| message(number).to_string())), &[]).unwrap()
    }

    #[track_caller]
    fn assert_has(&self, pieces: &[&str]) {
        pieces.iter().for_each(|piece| assert!(self.text.contains(piece), "no {piece} in\n{}", self.text));
    }
}

fn bare(payloads: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Sample {
    Sample { payloads: payloads.into_iter().map(|payload| (payload.into(), None)).collect(), framed: false }
}

fn registered(kind: SchemaKind, messages: &[(&str, &[u8])]) -> Sample {
    let schema = |text: &str| Some(Arc::new(RegistrySchema { kind, text: text.into(), references: Vec::new() }));
    Sample { payloads: messages.iter().map(|(text, body)| (body.to_vec(), schema(text))).collect(), framed: true }
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, reason: &str) {
    let error = format!("{:#}", outcome.err().expect("it was not refused"));
    assert!(error.contains(reason), "{error}");
}

#[test]
fn events_get_a_key_and_a_rollup_and_no_retention() {
    let outcome = Outcome::of_json(200, |n| {
        json!({"born": format!("{}-01-01T00:00:00Z", 1950 + n % 60), "at": 1_800_000_000 + n, "site": n % 9,
               "country": format!("C{}", n % 4), "visitor": n * 7919, "path": format!("/{n}"), "load_ms": n % 50, "price": n})
    });
    assert_eq!(
        outcome.columns.join(", "),
        "born DateTime64(3), at DateTime, site Int64, country LowCardinality(String), visitor Int64, path String, \
         load_ms Int64, price Float64"
    );
    outcome.assert_has(&[
        "name = \"shop_page_views\"",
        "order_by = [\"country\", \"site\", \"at\"]",
        "partition_by = \"toYYYYMM(at)\"",
        "\n# ttl = \"at + INTERVAL 90 DAY\"",
        "uniq(visitor) AS visitor_uniq",
        "avg(load_ms) AS load_ms_avg",
    ]);
    assert!(!outcome.text.contains("\nttl") && !outcome.text.contains("sum(site)"));
}

#[test]
fn times_are_told_by_value_and_name() {
    let outcome = Outcome::of_json(10, |n| {
        json!({"eventTime": 1_800_000_000_000 + n, "ts_ns": (1_800_000_000_000_000_000 + n).to_string(), "seen_at": 1.8e9 + 0.5,
               "order_id": 1_800_000_000 + n, "load_time": n, "when": "2027-01-02 03:04:05.123456", "due": "2027-01-02",
               "version": format!("2027-13-{n}x")})
    });
    assert_eq!(
        outcome.columns.join(", "),
        "eventTime DateTime64(3), ts_ns DateTime64(9), seen_at DateTime64(6), order_id Int64, load_time Int64, \
         when DateTime64(6), due Date32, version String"
    );
    outcome.assert_has(&["toYYYYMM(eventTime)"]);
}

#[test]
fn nested_mixed_and_missing_values_get_types_that_hold_them() {
    let outcome = Outcome::of_json(60, |n| {
        json!({"user": {"id": n, "geo": (n % 2 == 0).then(|| json!({"lat": 1.5}))}, "labels": {format!("k{n}"): n},
               "tags": ["a"], "items": [{"sku": "x", "n": 1}, {"sku": "y"}], "hash": u64::MAX - n as u64, "never": null,
               "mixed": if n % 2 == 0 { json!(n) } else { json!([n]) }, "ratio": if n == 59 { json!(0.5) } else { json!(n) }})
    });
    assert_eq!(
        outcome.columns.join(", "),
        "_timestamp DateTime64(3), user.id Int64, user.geo.lat Nullable(Float64), labels Map(String, Int64), \
         tags Array(String), items Array(Tuple(sku String, n Nullable(Int64))), hash UInt64, never Nullable(String), \
         mixed String, ratio Float64"
    );
    assert_eq!(outcome.dead_letters, 0);
}

#[test]
fn a_few_bad_messages_decide_nothing() {
    let good = (0..100).map(|n| json!({"at": "2027-01-02T03:04:05Z", "n": n}).to_string().into_bytes());
    let bad = [&b"{\"at\": \"2027-"[..], b"hello", b"\xff\xfe", br#"{"at": "soon", "n": 1}"#, br#"{"n": "many"}"#];
    let outcome = Outcome::of(bare(good.chain(bad.map(Vec::from))), &[]).unwrap();
    assert_eq!((outcome.columns.join(", ").as_str(), outcome.dead_letters), ("at DateTime64(3), n Int64", 5));
}

#[test]
fn odd_names_stay_text() {
    let names = [
        "a b",
        "a`b",
        "a\"b",
        "a\\",
        "a'b",
        "${HOME}",
        "$${x",
        "\n[[view]]",
        "é\u{7f}\0",
        "-- c",
        "a) FROM t --",
        "1",
        "select",
        "group",
        "order",
        "as",
        "end",
        "limit",
        "hour",
        "events",
        "count",
        "shop_page_views",
        "x.y",
    ];
    let values: [fn(i64) -> Value; 4] = [
        |n| json!(n),
        |n| json!(format!("v{}", n % 2)),
        |n| json!(format!("2027-01-02T03:04:0{n}Z")),
        |n| json!([{"a`\n${x}": n}]),
    ];
    for name in names {
        for value in values {
            let outcome = Outcome::of_json(9, |n| json!({name: value(n), format!("{name}\n..x"): 1, "": 1, "_key": 1}));
            let column = outcome.columns.last().unwrap();
            assert!(column.starts_with(&format!("{name} ")) && outcome.dead_letters == 0, "{}", outcome.text);
            outcome.assert_has(&["# The field _key is left out"]);
        }
    }
}

#[test]
fn change_events_become_signed_rows() {
    let row = |n: i64| json!({"id": n, "sign": "+", "cents": n, "born": 9000, "net": "AeI="});
    let event = |n| json!({"before": (n % 2 == 1).then(|| row(n)), "after": row(n), "source": {}, "op": if n % 2 == 1 { "u" } else { "c" }});
    let outcome = Outcome::of_json(4, event);
    outcome.assert_has(&["debezium_sign = \"sign_2\"", "sum(sign_2) AS row_count", "sum(cents * sign_2) AS cents_sum"]);
    assert_eq!(outcome.dead_letters, 0);

    let fields = json!([
        {"field": "born", "type": "int32", "name": "io.debezium.time.Date"},
        {"field": "net", "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
    ]);
    let schema = json!({"fields": [{"field": "before", "fields": fields}, {"field": "after", "fields": fields}]});
    let wrapped = Outcome::of_json(4, |n| json!({"schema": schema, "payload": event(n)}));
    assert_eq!(wrapped.columns[4..], ["born Date32", "net Decimal(38, 2)", "sign_2 Int8"]);
    assert_eq!(wrapped.dead_letters, 0);
}

#[test]
fn kafka_connects_wrapper_is_looked_through() {
    let outcome = Outcome::of_json(3, |n| json!({"schema": {"type": "struct"}, "payload": {"n": n}}));
    outcome.assert_has(&["root = \"payload\"", "\nn = \"Int64\""]);
}

#[test]
fn versions_of_an_avro_schema_are_joined() {
    let record = |fields: &str| format!(r#"{{"type": "record", "name": "R", "fields": [{fields}]}}"#);
    let old = record(r#"{"name": "n", "type": "int"}, {"name": "blob", "type": "bytes"}"#);
    let new = record(r#"{"name": "n", "type": "double"}, {"name": "added", "type": "int"}"#);
    let sample = registered(SchemaKind::Avro, &[(&old, &[2, 2, 0xFF]), (&new, &[0, 0, 0, 0, 0, 0, 0, 0, 4])]);
    let outcome = Outcome::of(sample, &REGISTRY).unwrap();
    assert_eq!(outcome.columns[1..], ["n Float64", "blob Array(UInt8)", "added Nullable(Int64)"]);
    outcome.assert_has(&["format = \"avro\""]);
}

#[test]
fn protobuf_comes_from_a_registry_or_a_file() {
    let proto = "syntax = 'proto3'; import 'google/protobuf/timestamp.proto'; message Other { bool b = 1; }
                 message Sale { google.protobuf.Timestamp sold = 1; uint32 cents = 2; }";
    let sale: &[u8] = &[0x0A, 6, 0x08, 0x80, 0xA4, 0xA7, 0xDA, 0x06, 0x10, 7];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sale.proto");
    std::fs::write(&path, proto).unwrap();
    let file = ["--proto", path.to_str().unwrap(), "--message", "Sale"];
    let outcomes = [
        Outcome::of(registered(SchemaKind::Protobuf, &[(proto, &[&[2, 2], sale].concat())]), &REGISTRY),
        Outcome::of(bare([sale]), &file),
        Outcome::of(bare([[&[10], sale, &[10], sale].concat()]), &file),
        Outcome::of(bare([""; 0]), &file),
    ];
    for outcome in outcomes.map(Result::unwrap) {
        assert_eq!(
            (outcome.columns.join(", ").as_str(), outcome.dead_letters),
            ("sold DateTime64(6), cents UInt64", 0)
        );
    }
}

#[test]
fn an_empty_topic_and_plain_text_are_kept_whole() {
    for lines in [&[][..], &["GET /", "GET /a"]] {
        let outcome = Outcome::of(bare(lines.iter().copied()), &[]).unwrap();
        assert_eq!(outcome.columns, ["_timestamp DateTime64(3)", "message String"]);
    }
}

#[test]
fn what_cannot_be_inferred_names_the_flag_to_give() {
    assert_refused(Outcome::of(bare([[8, 1]]), &[]), "--proto");
    assert_refused(Outcome::of(Sample { framed: true, ..bare([[8, 1]]) }, &[]), "--registry");
    assert_refused(Outcome::of(bare([""; 0]), &REGISTRY), "the topic is empty");
    assert_refused(Outcome::of(bare(["{}"]), &[]), "no field");
}

#[test]
fn secrets_are_written_only_as_variables() {
    // Cargo sets this variable for every test.
    let (variable, value) = ("CARGO_PKG_DESCRIPTION", env!("CARGO_PKG_DESCRIPTION"));
    let flags = ["--tls", "--sasl-mechanism", "PLAIN", "--sasl-user", "a\"${b}", "--sasl-password-env", variable];
    let flags = [&flags[..], &REGISTRY, &["--registry-token-env", variable, "-X", "client.rack=a"]].concat();
    let connection = source::for_sampling(&arguments(&flags)).unwrap().connection;
    let properties = ["security.protocol", "sasl.username", "sasl.password", "client.rack"];
    assert_eq!(properties.map(|name| connection.property(name).unwrap()), ["sasl_ssl", "a\"${b}", value, "a"]);
    let outcome = Outcome::of(bare([r#"{"n": 1}"#]), &flags).unwrap();
    outcome
        .assert_has(&["sasl.password = \"${CARGO_PKG_DESCRIPTION}\"", "registry.token = \"${CARGO_PKG_DESCRIPTION}\""]);
    assert!(!outcome.text.contains(value));

    for flags in [["-X", "sasl.password=hunter2"], ["--registry", "http://me:hunter2@127.0.0.1:1"]] {
        let error = format!("{:#}", source::for_sampling(&arguments(&flags)).unwrap_err());
        assert!(!error.contains("hunter2"), "{error}");
    }
}

fn random_value(rng: &mut fastrand::Rng, depth: usize) -> Value {
    let key =
        |rng: &mut fastrand::Rng| rng.choice(["a", "A", "b", "a.b", "at", "price", "user", "7", "", "_key"]).unwrap();
    match rng.usize(..if depth == 0 { 7 } else { 11 }) {
        0 => Value::Null,
        1 => json!(rng.bool()),
        2 => json!(rng.choice([0, -1, 1_800_000_000, 1_800_000_000_000, i64::MIN, i64::MAX])),
        3 => json!(rng.choice([0.5, 1e30, -1e300, 1.8e9])),
        4 => json!(u64::MAX),
        5 | 6 => {
            json!(rng.choice(["", "0", "x", "2027-01-02", "0001-01-02T03:04:05.123456789Z", "1800000000", "é€é€é"]))
        }
        7 => (0..rng.usize(..3)).map(|_| random_value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (key(rng), random_value(rng, depth - 1))).collect(),
    }
}

#[test]
fn any_small_sample_of_objects_is_read_whole() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let message = |_| json!({"n": 1, "at": random_value(&mut rng, 1), "a": random_value(&mut rng, 6)}).to_string();
        let messages: Vec<_> = (0..3).map(message).collect();
        let outcome =
            Outcome::of(bare(messages.clone()), &[]).unwrap_or_else(|error| panic!("{messages:?}: {error:#}"));
        assert_eq!(outcome.dead_letters, 0, "{messages:?}\n{}", outcome.text);
    }
}
