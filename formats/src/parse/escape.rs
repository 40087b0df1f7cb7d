//! The backslash escapes of SQL literals and of TSV.

/// The byte that the escape at the start of `bytes` stands for, and the escape's length. Before any other letter a
/// backslash is no escape, as in ClickHouse.
pub(crate) fn backslash_escape(bytes: &[u8]) -> Option<(u8, usize)> {
    let byte = match bytes.strip_prefix(b"\\")? {
        [b'x', high, low, ..] => {
            return Some(((char::from(*high).to_digit(16)? * 16 + char::from(*low).to_digit(16)?) as u8, 4));
        }
        [b'0', ..] => 0,
        [b'a', ..] => 0x07,
        [b'b', ..] => 0x08,
        [b'e', ..] => 0x1b,
        [b'f', ..] => 0x0c,
        [b'n', ..] => b'\n',
        [b'r', ..] => b'\r',
        [b't', ..] => b'\t',
        [b'v', ..] => 0x0b,
        [same @ (b'\\' | b'\'' | b'"' | b'`' | b'/' | b'=' | ..b' '), ..] => *same,
        _ => return None,
    };
    Some((byte, 2))
}
