//! Files that schemas import and that registries do not serve. The compiler itself has those in `google/protobuf/`.

/// The text of the file with this name.
pub(super) fn source(name: &str) -> Option<String> {
    let (folder, file) = name.strip_suffix(".proto")?.rsplit_once('/')?;
    let declarations = match (folder, file) {
        ("confluent", "meta") => confluent_meta(),
        ("confluent/type", "decimal") => message("Decimal", "bytes value, uint32 precision, int32 scale"),
        ("google/type", _) => google_type(file)?,
        _ => return None,
    };
    Some(format!("syntax = 'proto3'; package {}; {declarations}", folder.replace('/', ".")))
}

fn confluent_meta() -> String {
    let options =
        [("File", "file"), ("Message", "message"), ("Field", "field"), ("Enum", "enum"), ("EnumValue", "enum_value")];
    let extensions =
        options.map(|(kind, name)| format!("extend google.protobuf.{kind}Options {{ Meta {name}_meta = 1088; }}"));
    let meta = "message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }";
    import("descriptor") + meta + &extensions.concat()
}

fn google_type(file: &str) -> Option<String> {
    Some(match file {
        "calendar_period" => {
            variants("CalendarPeriod", "CALENDAR_PERIOD_UNSPECIFIED, DAY, WEEK, FORTNIGHT, MONTH, QUARTER, HALF, YEAR")
        }
        "color" => {
            import("wrappers")
                + &message("Color", "float red, float green, float blue, google.protobuf.FloatValue alpha")
        }
        "date" => message("Date", "int32 year, int32 month, int32 day"),
        "datetime" => format!(
            "{} {} message DateTime {{ {} oneof time_offset {{ {} }} }}",
            import("duration"),
            message("TimeZone", "string id, string version"),
            numbered(1, "int32 year, int32 month, int32 day, int32 hours, int32 minutes, int32 seconds, int32 nanos"),
            numbered(8, "google.protobuf.Duration utc_offset, TimeZone time_zone"),
        ),
        "dayofweek" => variants(
            "DayOfWeek",
            "DAY_OF_WEEK_UNSPECIFIED, MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY",
        ),
        "decimal" => message("Decimal", "string value"),
        "expr" => message("Expr", "string expression, string title, string description, string location"),
        "fraction" => message("Fraction", "int64 numerator, int64 denominator"),
        "interval" => {
            import("timestamp")
                + &message("Interval", "google.protobuf.Timestamp start_time, google.protobuf.Timestamp end_time")
        }
        "latlng" => message("LatLng", "double latitude, double longitude"),
        "localized_text" => message("LocalizedText", "string text, string language_code"),
        "money" => message("Money", "string currency_code, int64 units, int32 nanos"),
        "month" => variants(
            "Month",
            "MONTH_UNSPECIFIED, JANUARY, FEBRUARY, MARCH, APRIL, MAY, JUNE, JULY, AUGUST, SEPTEMBER, OCTOBER, \
             NOVEMBER, DECEMBER",
        ),
        "phone_number" => format!(
            "message PhoneNumber {{ {} oneof kind {{ {} }} string extension = 3; }}",
            message("ShortCode", "string region_code, string number"),
            numbered(1, "string e164_number, ShortCode short_code"),
        ),
        "postal_address" => message(
            "PostalAddress",
            "int32 revision, string region_code, string language_code, string postal_code, string sorting_code, \
             string administrative_area, string locality, string sublocality, repeated string address_lines, \
             repeated string recipients, string organization",
        ),
        "quaternion" => message("Quaternion", "double x, double y, double z, double w"),
        "timeofday" => message("TimeOfDay", "int32 hours, int32 minutes, int32 seconds, int32 nanos"),
        _ => return None,
    })
}

fn import(well_known: &str) -> String {
    format!("import 'google/protobuf/{well_known}.proto';")
}

fn message(name: &str, fields: &str) -> String {
    format!("message {name} {{ {} }}", numbered(1, fields))
}

fn variants(name: &str, names: &str) -> String {
    format!("enum {name} {{ {} }}", numbered(0, names))
}

fn numbered(first: u32, items: &str) -> String {
    items.split(", ").zip(first..).map(|(item, number)| format!("{item} = {number};")).collect()
}
