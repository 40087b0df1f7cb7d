//! Finds what may be a secret in a file that may not even parse, since errors quote lines and end up in logs.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::secret::HIDDEN;

/// A key that is, or may hold, a secret, up to its value. The `=` may be what is missing.
static KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?ix) (?:passw|secret|token(?:\b|_)|sasl|registry|properties|\btls\b|\.pem\b|access_key)
           [\w.-]*["'`]?(?:\s*=|[\s:]+["'])"#,
    )
});
/// A value, which may start on a later line and run over several, and the rest of its last line.
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\A\s*(?s:""".*?(?:"""|\z)|'''.*?(?:'''|\z)|'(?:[^'\\]|\\.|'')*')?.*"#));
/// `user:password@host`, with a scheme or without.
static CREDENTIALS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\w+://.*@.*|[^\s"']+:[^\s"']*@.*"#));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the built-in pattern is valid")
}

/// The bytes of `text` that must not be shown.
pub(super) fn secret_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let values = KEY.find_iter(text).map(|key| {
        let start = key.end() - usize::from(!key.as_str().ends_with('='));
        start..start + VALUE.find(&text[start..]).map_or(0, |value| value.end())
    });
    values.chain(CREDENTIALS.find_iter(text).map(|found| found.range()))
}

/// The text up to its first secret.
pub(crate) fn without_secrets(text: &str) -> String {
    shown(text, 0..text.len(), secret_ranges(text))
}

/// The bytes `line` of `text`, up to the first of `hidden` that they meet.
pub(super) fn shown(text: &str, line: Range<usize>, hidden: impl Iterator<Item = Range<usize>>) -> String {
    let met = hidden.filter(|range| range.start < line.end && range.end > line.start);
    match met.map(|range| range.start.max(line.start)).min() {
        Some(cut) => format!("{} {HIDDEN}", text[line.start..cut].trim_end()),
        None => text[line].to_owned(),
    }
}
