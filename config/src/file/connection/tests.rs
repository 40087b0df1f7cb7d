use rollhouse_formats::{AvroFormat, MessageFormat, ProtobufFormat, TextUnit};
use tempfile::TempDir;

use crate::testing::{properties, try_plan_script};
use crate::{Config, ConfigError, OAuth, RegistryAuth, Schema, Source, StartAt};

const SOURCE: &str = "[[table]]\nname = 't'\ncolumns = { day = 'Date', s = 'String' }\n\
    [[source]]\ntable = 't'\nbrokers = 'localhost:1'\ntopics = 't'\n";
const CLUSTER: &str = "\n[[cluster]]\nbrokers = 'localhost:1,localhost:2'\ntls = { ca_file = 'ca.pem' }\n\
    sasl = { mechanism = 'plain', user = 'u', password = 'hunter2' }\nregistry = 'http://u:hunter2@localhost:3'\n\
    properties = { client.rack = 'a', 'fetch.min.bytes' = 2 }";

fn load(keys: &str) -> (TempDir, Result<Config, ConfigError>) {
    let folder = tempfile::tempdir().unwrap();
    for (file, text) in [
        ("ca.pem", ""),
        ("password", "hunter2\n"),
        ("row.avsc", r#"{"type": "record", "name": "Row", "fields": [{"name": "s", "type": "string"}]}"#),
        ("row.proto", "syntax = 'proto3'; message Row { string s = 1; }"),
    ] {
        std::fs::write(folder.path().join(file), text).unwrap();
    }
    let config = Config::parse(&format!("{SOURCE}{keys}"), &folder.path().join("rollhouse.toml"));
    (folder, config.and_then(|config| config.plan(&Schema::new()).map(|_| config)))
}

#[track_caller]
fn source(keys: &str) -> Source {
    let config = load(keys).1.unwrap_or_else(|error| panic!("{error}"));
    assert!(!format!("{config:?}").contains("hunter2"));
    config.sources[0].clone()
}

#[test]
fn security_becomes_properties() {
    let secured = source(
        "tls = { cert_file = 'ca.pem', key_file = 'ca.pem', key_password = 'k', verify_hostname = false }\n\
         sasl = { mechanism = 'scram-sha-512', user = 'u', password = { file = 'password' } }",
    );
    assert_eq!(
        properties(&secured),
        "sasl.mechanisms=SCRAM-SHA-512 sasl.password=hunter2 sasl.username=u security.protocol=sasl_ssl \
         ssl.certificate.location=ca.pem ssl.endpoint.identification.algorithm=none ssl.key.location=ca.pem \
         ssl.key.password=k"
    );
    assert_eq!(properties(&source("tls = true")), "security.protocol=ssl");
    let pasted = "[source.properties]\nsecurity.protocol = 'SASL_SSL'\nsasl.mechanism = 'PLAIN'\nsasl.username = 'u'\n\
                  sasl.password = { file = 'password' }";
    assert_eq!(
        properties(&source(pasted)),
        "sasl.mechanisms=PLAIN sasl.password=hunter2 sasl.username=u security.protocol=sasl_ssl"
    );

    let oauth =
        |keys: &str| source(&format!("sasl = {{ mechanism = 'OAUTHBEARER', {keys} }}")).connection.oauth.unwrap();
    assert_eq!(oauth("token = 'hunter2'"), OAuth::Token("hunter2".into()));
    assert!(matches!(oauth("token = { file = 'password' }"), OAuth::TokenFile(path) if path.ends_with("password")));
    let client = oauth("token_url = 'http://localhost:4/t', client_id = 'c', client_secret = 'hunter2'");
    assert!(matches!(client, OAuth::ClientCredentials { url, scope: None, .. } if url == "http://localhost:4/t"));
}

#[test]
fn a_source_takes_from_its_cluster_what_it_does_not_say_itself() {
    let inherited = source(&format!("format = 'avro'{CLUSTER}"));
    assert_eq!(inherited.connection.property("sasl.password"), Some("hunter2"));
    assert_eq!(inherited.registry.unwrap().url, "http://localhost:3");

    let own = "sasl = { mechanism = 'OAUTHBEARER', token = 't' }\nproperties = { 'client.rack' = 'b' }";
    assert_eq!(
        properties(&source(&format!("{own}{CLUSTER}"))),
        "client.rack=b fetch.min.bytes=2 sasl.mechanisms=OAUTHBEARER security.protocol=sasl_ssl ssl.ca.location=ca.pem"
    );
}

#[test]
fn a_password_in_the_url_of_a_registry_may_hold_anything() {
    for (written, password) in [("a/b+c@d:e", "a/b+c@d:e"), ("a%2Fb%40", "a/b@"), ("100%?#", "100%?#")] {
        let registry = source(&format!("registry = 'https://me:{written}@localhost:3/prefix/'")).registry.unwrap();
        assert_eq!(registry.url, "https://localhost:3/prefix");
        assert_eq!(registry.auth, Some(RegistryAuth::Basic { user: "me".into(), password: password.into() }));
    }
    let bearer = source("registry = { url = 'http://localhost:3', token = 'hunter2' }").registry.unwrap();
    assert_eq!(bearer.auth, Some(RegistryAuth::Bearer("hunter2".into())));
}

#[test]
fn formats_and_mappings_are_read() {
    let format = |keys: &str| source(keys).format;
    assert!(matches!(format("format = 'avro'\nschema_file = 'row.avsc'"), MessageFormat::Avro(AvroFormat::Schema(_))));
    assert_eq!(format("format = 'avro'\ncontainer = true"), MessageFormat::Avro(AvroFormat::Container));
    let protobuf = format("format = 'protobuf'\nschema_file = 'row.proto'\nlength_delimited = true");
    assert!(matches!(protobuf, MessageFormat::Protobuf(ProtobufFormat::Files { length_delimited: true, .. })));
    let csv = MessageFormat::Csv { has_header: true, delimiter: Some(b';') };
    assert_eq!(format("format = 'csv'\nheader = true\ndelimiter = ';'"), csv);
    assert_eq!(format("format = 'raw'\npaths = { day = '_timestamp' }"), MessageFormat::Raw(TextUnit::Message));
    assert_eq!(format("format = 'lines'\npaths = { day = '_timestamp' }"), MessageFormat::Raw(TextUnit::Line));

    let mapped = source(
        "root = 'a.b'\npaths = { s = ['x.y', 'z'] }\ntime_formats = { day = '%d/%m/%Y' }\nhalt_on_gap = true\n\
         start_at = '1970-01-01T01:00:01+01:00'",
    );
    assert_eq!((mapped.start_at, mapped.halt_on_gap), (StartAt::Time(1000), true));
    assert_eq!(mapped.mapping.root, ["a", "b"]);
    assert_eq!(mapped.mapping.paths, [("s".into(), vec!["x.y".into(), "z".into()])]);
    assert_eq!(mapped.mapping.time_formats, [("day".into(), "%d/%m/%Y".into())]);
}

#[test]
fn what_cannot_be_honoured_is_refused_and_no_error_shows_a_secret() {
    let property = |name: &str| format!("properties = {{ '{name}' = 'hunter2' }}");
    for (keys, expected) in [
        (property("enable.auto.commit").as_str(), "`enable.auto.commit` cannot be set: offsets are stored"),
        (&property("topic.auto.offset.reset"), "`start_at`"),
        (&property("isolation.level"), "aborted rows"),
        (&property("metadata.broker.list"), "`brokers`"),
        (&property("plugin.library.paths"), "loads code"),
        (&property("sasl.kerberos.kinit.cmd"), "shell commands"),
        (&property("fetch.max.byte"), "did you mean `fetch.max.bytes`"),
        (&property("security.protocol"), "must be one of"),
        (&property("sasl.password"), "has no SASL"),
        (&property("ssl.key.pem"), "TLS is off"),
        ("tls = true\nproperties = { 'security.protocol' = 'plaintext' }", "already given"),
        ("tls = { cert_file = 'ca.pem' }", "no `key_file`"),
        ("tls = { ca_file = 'hunter2' }", "cannot read this file"),
        ("sasl = { mechanism = 'GSSAPI', password = 'hunter2' }", "must be one of"),
        ("sasl = { mechanism = 'PLAIN', password = 'hunter2' }", "no `user`"),
        ("sasl = { mechanism = 'PLAIN', user = 'u', token = 'hunter2' }", "no meaning with PLAIN"),
        ("[source.sasl]\npasword = 'hunter2'", "did you mean `password`"),
        ("[source.sasl]\npassword = hunter2", "not valid TOML"),
        ("[source.sasl]\npassword: 'hunter2'", "not valid TOML"),
        ("[source.tls]\nkey_password = \"\"\"\nhunter2 \\q\n\"\"\"", "not valid TOML"),
        ("registry = 'ftp://u:a/hunter2+@localhost'", "not an HTTP URL"),
        ("registry = 'u:hunter2@localhost'", "not an HTTP URL"),
        ("[source.registry]\nurl = 'http://u:a/ hunter2@localhost:x'", "not an HTTP URL"),
        ("[[cluster]]\nbrokers = 'u:a,hunter2@localhost'", "not a broker's address"),
        (&CLUSTER.repeat(2), "already in a [[cluster]]"),
        ("format = 'avro'", "add `registry` or `schema_file`"),
        ("format = 'avro'\nschema_file = 'row.proto'", "does not fit its table"),
        ("format = 'protobuf'\nschema_file = 'row.proto'\nmessage = 'Rows'", "no message Rows"),
        ("header = true", "no meaning with the format json"),
        ("format = 'csv'\ndelimiter = ';;'", "one ASCII character"),
        ("format = 'raw'", "does not fit its table"),
        ("paths = { t = 'x' }", "not a column"),
        ("debezium_sign = 's'", "Int8"),
        ("start_at = '5'", "earliest, latest or a time"),
        ("[[source]]\nname = 'b'\ntable = 't'\nbrokers = 'localhost:1'\ntopics = '^[s-u]{1,2}'", "another group"),
    ] {
        let error = load(keys).1.expect_err(keys);
        assert!(error.message.contains(expected) && !format!("{error} {error:?}").contains("hunter2"), "{error}");
    }
    for settings in [
        "kafka_sasl_password = 'hunter2', nonesuch = 1",
        "kafka_sasl_username = 'u', kafka_sasl_password =\n'hunter2', nonesuch = 1",
        "kafka_sasl_password 'hunter2'",
        "kafka_sasl_password = 'a'hunter2'",
        "kafka_sasl_password = \"hunter2\"",
        "kafka_sasl_pasword = 'hunter2'",
        "format_avro_schema_registry_url = 'http://u:hunter2/@localhost:x'",
    ] {
        let script = format!("CREATE TABLE q (a UInt8) ENGINE = Kafka SETTINGS {settings}");
        let shown = try_plan_script(&script, &Schema::new()).unwrap_err().to_string();
        assert!(shown.contains("schema.sql:") && !shown.contains("hunter2"), "{shown}");
    }
}
