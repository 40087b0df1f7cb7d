use base64::Engine;
use prost_reflect::prost::Message as _;

use super::writing::*;
use super::*;
use crate::ColumnType::{self, *};
use crate::samples::*;
use crate::{EnumType, InputColumn};

type Text = std::string::String;

/// `Event` with these fields, after whatever else `declarations` holds.
fn event(declarations: &str, fields: &str) -> RegistrySchema {
    registered(&format!(
        "syntax = 'proto3'; {declarations} message Event {{ {fields} }} message Pair {{ int32 x = 1; string y = 2; }}"
    ))
}

fn import(files: &[&str]) -> Text {
    files.iter().map(|file| format!("import '{file}.proto';")).collect()
}

fn rows_of(columns: &[(&str, ColumnType)]) -> Rows {
    let column =
        |(name, ty): &(&str, ColumnType)| InputColumn { name: (*name).into(), ty: ty.clone(), has_default: true };
    Rows::new(&columns.iter().map(column).collect::<Vec<_>>())
}

/// The row's values with `|` between, and `-` for one that is left to the column's DEFAULT; or else the error.
fn read_body(schema: &RegistrySchema, columns: &[(&str, ColumnType)], body: &[u8]) -> Text {
    let mut rows = rows_of(columns);
    if let Err(error) = ProtobufPlan::from_registry(schema, &rows).and_then(|mut plan| plan.decode(body, &mut rows)) {
        return error.to_string();
    }
    let values = rows.finish().columns.into_iter().zip(columns);
    let shown =
        values.map(|(column, (_, ty))| column.missing.map_or(texts(ty, &column.values).concat(), |_| "-".into()));
    shown.collect::<Vec<_>>().join("|")
}

fn read(schema: &RegistrySchema, columns: &[(&str, ColumnType)], fields: &[Vec<u8>]) -> Text {
    read_body(schema, columns, &[vec![0], fields.concat()].concat())
}

#[track_caller]
fn assert_says(answer: Text, reason: &str) {
    assert!(answer.contains(reason), "{answer}");
}

#[test]
fn an_absent_field_is_zero_unless_it_has_presence() {
    let schema =
        event("", "int32 a = 1; string b = 2; optional int32 c = 3; repeated int32 d = 4; Pair e = 5; string id = 6;");
    let columns = [("a", nullable(Int32)), ("b", nullable(String)), ("c", Int32), ("d", array(Int32))];
    assert_eq!(read(&schema, &columns, &[]), "0||-|[]");
    assert_eq!(read(&schema, &columns, &[int(3, 0)]), "0||0|[]");
    let columns = [("e.x", Int32), ("id", Uuid), ("undeclared", Int32)];
    assert_eq!(read(&schema, &columns, &[]), "-|-|-");
    assert_eq!(read(&schema, &columns, &[nested(5, &[])]), "0|-|-");
}

#[test]
fn proto2_has_defaults_required_fields_and_groups() {
    let schema = registered(
        "message Old { required int32 id = 1; optional string s = 2 [default = 'none']; optional int32 n = 3;
           optional E e = 4 [default = B]; repeated group Part = 5 { optional sint32 size = 6 [default = -2]; }
           enum E { A = 3; B = 4; } }",
    );
    let columns = [("id", Int32), ("s", String), ("n", Int32), ("e", String), ("part.size", array(Int8))];
    assert_eq!(read(&schema, &columns, &[int(1, 7), group(5, &[int(6, 2)]), group(5, &[])]), "7|none|-|B|[1,-2]");
    assert_says(read(&schema, &columns, &[int(3, 1)]), "column id: the required field `id` is missing");
}

#[test]
fn names_match_exactly_or_in_any_case_or_as_in_json() {
    let schema = event("", "int32 Site = 1; int32 site_id = 2; Pair Outer = 3;");
    let columns = [("SITE", Int8), ("siteId", Int8), ("site_id", String), ("outer.X", Int8)];
    assert_eq!(read(&schema, &columns, &[int(1, 1), int(2, 2), nested(3, &[int(1, 3)])]), "1|2|2|3");
    assert_says(
        read(&schema, &[("other", Int8)], &[]),
        "no field of Event (Site, site_id, Outer) matches a column (other)",
    );
}

#[test]
fn enums_go_by_name_or_by_number() {
    let schema = event("enum E { NONE = 0; low = 7; }", "E e = 1;");
    let kind = Enum(EnumType { wide: false, variants: vec![("NONE".into(), 1), ("low".into(), 9)] }.into());
    let columns = [("e", String), ("E", UInt8)];
    assert_eq!(read(&schema, &columns, &[int(1, 7)]), "low|7");
    assert_eq!(read(&schema, &columns, &[int(1, 9)]), "9|9");
    assert_eq!(read(&schema, &[("e", kind.clone())], &[int(1, 7)]), "low");
    assert_says(read(&schema, &[("e", kind)], &[int(1, 9)]), "the schema has no name for this number");
}

#[test]
fn a_map_keeps_the_last_of_each_key_and_can_be_looked_into() {
    let schema = event("", "map<string, int32> m = 1; map<int32, Pair> pairs = 2;");
    let entry = |key: &str, value| nested(1, &[int(2, value), bytes(1, key)]);
    let fields = [
        entry("z", 1),
        entry("a.b", 2),
        nested(2, &[int(1, -5), nested(2, &[int(1, 8)])]),
        entry("z", 3),
        nested(1, &[]),
    ];
    let columns = [("m", map(String, Int8)), ("m.z", Int8), ("m.a.b", Int8), ("m.q", Int8), ("pairs.-5.x", Int8)];
    assert_eq!(read(&schema, &columns, &fields), "{'a.b':2,'z':3,'':0}|3|2|-|8");
}

#[test]
fn a_member_that_no_column_reads_still_displaces_the_rest_of_its_oneof() {
    let schema = event("", "oneof one { Pair pair = 1; int32 other = 2; }");
    let columns = [("pair", tuple([("y", String), ("x", Int8)]))];
    let (x, y) = (nested(1, &[int(1, 4)]), nested(1, &[bytes(2, "y")]));
    assert_eq!(read(&schema, &columns, &[x.clone(), y.clone()]), "('y',4)");
    assert_eq!(read(&schema, &columns, &[x.clone(), int(2, 0), y]), "('y',0)");
    assert_eq!(read(&schema, &columns, &[x, int(2, 0)]), "-");
}

#[test]
fn well_known_types_are_single_values() {
    let files =
        ["google/protobuf/timestamp", "google/protobuf/duration", "google/protobuf/wrappers", "google/type/date"];
    let schema = event(
        &(import(&files) + &import(&["confluent/meta", "confluent/type/decimal"])),
        "google.protobuf.Timestamp at = 1; google.protobuf.Duration took = 2; google.protobuf.StringValue note = 3;
         google.type.Date day = 4; confluent.type.Decimal price = 5 [(confluent.field_meta) = { doc: 'net' }];",
    );
    let columns = [
        ("at", time64(3)),
        ("at.seconds", Int64),
        ("took", Float64),
        ("note", nullable(String)),
        ("day", Date32),
        ("price", decimal(9, 3)),
    ];
    let fields = [
        nested(1, &[int(1, -1), int(2, 250_000_000)]),
        nested(2, &[int(1, -1), int(2, -500_000_000)]),
        nested(3, &[]),
        nested(4, &[int(1, 2027), int(2, 3), int(3, 4)]),
        nested(5, &[bytes(1, (-1234_i16).to_be_bytes()), int(3, 2)]),
    ];
    assert_eq!(read(&schema, &columns, &fields), "1969-12-31 23:59:59.250|-1|-1.5||2027-03-04|-12.34");
    assert_eq!(read(&schema, &columns, &[nested(4, &[])]), "-|-|-|-|-|-");
    assert_eq!(read(&schema, &columns[..1], &[nested(1, &[int(1, 253_402_300_799)])]), "9999-12-31 23:59:59.000");
    for bad in [
        nested(1, &[int(1, i64::MAX)]),
        nested(1, &[int(2, -1)]),
        nested(4, &[int(1, 2027)]),
        nested(5, &[bytes(1, [1; 17])]),
    ] {
        assert_says(read(&schema, &columns, &[bad]), "out of range");
    }
}

#[test]
fn a_struct_is_read_as_json_would_be() {
    let schema = event(&import(&["google/protobuf/struct"]), "google.protobuf.Struct s = 1;");
    let member = |name: &str, value: Vec<u8>| nested(1, &[bytes(1, name), nested(2, &[value])]);
    let list = nested(6, &[nested(1, &[int(4, 1)]), nested(1, &[int(1, 0)])]);
    let fields = [nested(
        1,
        &[member("n", double(2, 5.0)), member("o", nested(5, &[member("l", list)])), member("z", int(1, 0))],
    )];
    let columns = [("s", String), ("s.n", UInt8), ("s.o.l", array(nullable(Bool))), ("s.z", Int8)];
    assert_eq!(read(&schema, &columns, &fields), r#"{"n":5,"o":{"l":[true,null]},"z":null}|5|[true,NULL]|-"#);
    assert_says(read(&schema, &[("s.o", UInt8)], &fields), "column `s.o`: ");
}

#[test]
fn a_string_column_takes_json_text_to_a_bounded_depth() {
    let schema = event("", "Event next = 1; repeated bytes blobs = 2; map<int32, double> m = 3; string s = 4;");
    let inner = [
        bytes(4, "a\"b"),
        bytes(2, [0xFF]),
        bytes(2, []),
        nested(3, &[int(1, 2), double(2, f64::NAN)]),
        nested(1, &[]),
    ];
    assert_eq!(
        read(&schema, &[("next", String), ("blobs", String)], &[nested(1, &inner)]),
        r#"{"next":{},"blobs":["/w==",""],"m":{"2":"NaN"},"s":"a\"b"}|[]"#
    );
    let deep = (0..2000).fold(Vec::new(), |inner, _| bytes(1, inner));
    assert_says(read(&schema, &[("next", String)], &[deep]), "nested more than 100 deep");
    assert_says(read(&schema, &[("s", String)], &[field(9, 3, &[]).repeat(100_000)]), "nested more than 100 deep");
}

#[test]
fn what_does_not_fit_is_refused_with_the_reason() {
    let schema = event("", "int32 n = 1; repeated Pair list = 2; Pair pair = 3; string s = 4;");
    let refusals = [
        (("n", array(Int8)), vec![], "column n: the field `n` holds single values"),
        (("list", Int8), vec![], "is repeated: make the column an Array"),
        (("list.x", Int8), vec![], "is repeated: make the column an Array"),
        (("pair", Int8), vec![], "is a message: make the column a Tuple"),
        (("n", Int8), int(1, 128), "column n: cannot read 128 as Int8"),
        (("n", Int8), bytes(1, "x"), "field 1 is not written as Event declares `n`"),
        (("n", Int8), int(50, 1), "none of the message's fields is one that Event declares"),
        (("s", String), bytes(4, [0xFF]), "not valid UTF-8"),
        (("s", String), field(4, 2, &varint(u64::MAX)), "a value is cut off"),
    ];
    for (column, body, reason) in refusals {
        assert_says(read(&schema, &[column], &[body]), reason);
    }
}

#[test]
fn fields_that_no_column_takes_are_counted() {
    let mut rows = rows_of(&[("a", Int8), ("p.x", Int8)]);
    let mut plan = ProtobufPlan::from_registry(&event("", "int32 a = 1; int32 b = 2; Pair p = 3;"), &rows).unwrap();
    let body = [vec![0], int(1, 1), int(2, 1), int(9, 1), nested(3, &[int(1, 1), bytes(2, "y")])].concat();
    plan.decode(&body, &mut rows).unwrap();
    assert_eq!(rows.unknown_keys, 3);
}

#[test]
fn indexes_choose_the_message() {
    let schema = registered(
        "syntax = 'proto3'; message A { int32 n = 1; }
         message B { int32 n = 2; map<string, string> m = 9; message C { int32 n = 3; } }",
    );
    let read =
        |indexes: &[u8]| read_body(&schema, &[("n", Int8)], &[indexes, &int(1, 1), &int(2, 2), &int(3, 3)].concat());
    assert_eq!([&[0][..], &[2, 0], &[2, 2], &[4, 2, 0], &[4, 2, 2]].map(read), ["1", "1", "2", "3", "3"]);
    assert_says(read(&[2, 4]), "no message with the indexes [2]");
    assert_says(read(&[1]), "indexes are cut off or not valid");
}

#[test]
fn references_may_be_text_or_descriptors() {
    let shared = "syntax = 'proto3'; package shop; message Price { int32 cents = 1; }";
    let descriptor = compile::compile_registered(&registered(shared)).unwrap().file_descriptor_proto().encode_to_vec();
    let mut schema = event(&import(&["shop/price"]), "shop.Price price = 1;");
    let read = |schema: &RegistrySchema| read(schema, &[("price.cents", Int8)], &[nested(1, &[int(1, 5)])]);
    assert_says(read(&schema), "import 'shop/price.proto' not found");
    for text in [shared.to_owned(), base64::prelude::BASE64_STANDARD.encode(descriptor)] {
        schema.references = vec![("shop/price.proto".into(), text)];
        assert_eq!(read(&schema), "5");
    }
}

#[test]
fn every_built_in_file_compiles() {
    let names = "calendar_period color date datetime dayofweek decimal expr fraction interval latlng localized_text money \
                 month phone_number postal_address quaternion timeofday";
    let imports: Text = names.split(' ').map(|name| import(&[&format!("google/type/{name}")])).collect();
    let schema = event(&imports, "google.type.Money total = 1;");
    assert_eq!(read(&schema, &[("total.units", Int8)], &[nested(1, &[int(2, 12)])]), "12");
}

#[test]
fn a_file_is_compiled_with_the_imports_of_its_tree() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/protobuf/schemas/shop/orders");
    let compile = |file: &str, message| ProtobufFormat::from_file(&folder.join(file), message, true);
    assert_says(compile("order.proto", None).unwrap_err().to_string(), "name one of Order, Line");
    assert_says(compile("order.proto", Some("Ordr")).unwrap_err().to_string(), "has no message Ordr");
    assert_says(compile("absent.proto", None).unwrap_err().to_string(), "cannot read");
    assert_eq!(compile("order.proto", Some("Order")), compile("order.proto", Some("shop.orders.Order")));

    let format = compile("order.proto", Some("Order")).unwrap();
    let columns = protobuf_columns(&format).unwrap().into_iter().map(|column| format!("{} {}", column.name, column.ty));
    assert_eq!(
        columns.collect::<Vec<_>>().join(", "),
        "id UInt64, at Nullable(DateTime64(6)), total.cents Int64, lines Array(Tuple(sku String, price Tuple(cents Int64))), \
         replaces Nullable(String)"
    );
    let mut rows = rows_of(&[("id", UInt64)]);
    let body = [[2, 8, 1].as_slice(), &[0], &[2, 8, 3]].concat();
    ProtobufPlan::from_files(&format, &rows).unwrap().decode(&body, &mut rows).unwrap();
    assert_eq!(texts(&UInt64, &rows.finish().columns[0].values), ["1", "0", "3"]);
}

#[test]
fn a_number_column_gets_nanoseconds_however_far_off_the_time() {
    let schema = event(&import(&["google/protobuf/timestamp"]), "google.protobuf.Timestamp at = 1;");
    let far = [nested(1, &[int(1, 10_000_000_000)])];
    assert_eq!(read(&schema, &[("at", UInt64)], &far), "10000000000000000000");
    assert_says(read(&schema, &[("at", Int64)], &far), "out of range");
}
