//! What a field's name suggests about its values, and names for what `init` adds.

const TIME_WORDS: [&str; 11] =
    ["at", "time", "timestamp", "ts", "date", "datetime", "epoch", "created", "updated", "modified", "occurred"];
const FRACTION_WORDS: [&str; 18] = [
    "amount",
    "balance",
    "cost",
    "discount",
    "fee",
    "lat",
    "latitude",
    "lon",
    "longitude",
    "percent",
    "price",
    "rate",
    "ratio",
    "revenue",
    "score",
    "temperature",
    "total",
    "value",
];
const ACTOR_WORDS: [&str; 7] = ["account", "client", "customer", "player", "session", "user", "visitor"];
const CATEGORY_WORDS: [&str; 16] = [
    "category", "code", "country", "event", "kind", "level", "org", "region", "service", "shop", "site", "status",
    "store", "tenant", "type", "version",
];
const IDENTIFIER_WORDS: [&str; 12] =
    ["day", "hash", "id", "key", "month", "number", "offset", "port", "seq", "sequence", "year", "zip"];

/// In lower case, from `event_time`, `eventTime`, `@timestamp` and the like.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn ends_in(name: &str, endings: &[&str]) -> bool {
    words(name).last().is_some_and(|last| endings.contains(&last.as_str()))
}

/// Without a last word `id` or `name`, which says only how the thing is told.
fn names_a(name: &str, things: &[&str]) -> bool {
    let mut words = words(name);
    words.pop_if(|last| last == "id" || last == "name");
    words.last().is_some_and(|last| things.contains(&last.as_str()))
}

pub fn suggests_time(name: &str) -> bool {
    words(name).iter().any(|word| TIME_WORDS.contains(&word.as_str())) && !ends_in(name, &["id", "by"])
}

/// How surely a time is that of the event itself. Zero is the surest.
pub fn event_time_rank(name: &str) -> usize {
    let words = words(name);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    match words.len() {
        _ if has(&["birth", "deadline", "due", "expires", "expiry"]) => 4,
        1 if has(&["at", "time", "timestamp", "ts"]) => 0,
        _ if has(&["event", "occurred"]) => 1,
        _ if has(&["created", "time", "timestamp", "ts"]) => 2,
        _ => 3,
    }
}

/// Such a number may have been whole in the sample by chance.
pub fn suggests_fraction(name: &str) -> bool {
    ends_in(name, &FRACTION_WORDS)
}

/// Someone of whom it is worth knowing how many there were.
pub fn suggests_actor(name: &str) -> bool {
    names_a(name, &ACTOR_WORDS)
}

pub fn suggests_category(name: &str) -> bool {
    names_a(name, &CATEGORY_WORDS)
}

/// A number that names something, so that its sum means nothing.
pub fn suggests_label(name: &str) -> bool {
    ends_in(name, &IDENTIFIER_WORDS) || suggests_actor(name) || suggests_category(name)
}

/// A name that needs no quotes in SQL or in a URL.
pub fn plain(name: &str) -> String {
    let parts: Vec<_> =
        name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|part| !part.is_empty()).collect();
    match parts.join("_") {
        joined if joined.starts_with(|first: char| first.is_ascii_alphabetic()) => joined,
        joined => format!("x{joined}"),
    }
}

/// `wanted`, with a number after it if that is taken in any case.
pub fn unused<'a>(wanted: &str, taken: impl Iterator<Item = &'a str> + Clone) -> String {
    let mut name = wanted.to_owned();
    let mut number = 1;
    while taken.clone().any(|taken| taken.eq_ignore_ascii_case(&name)) {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    name
}
