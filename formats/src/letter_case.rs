//! What it means, in every format, for a field's name to match a column's but for case.

pub(crate) fn lowercase(name: &str) -> impl Iterator<Item = char> {
    name.chars().flat_map(char::to_lowercase)
}

#[inline]
pub(crate) fn same_but_for_case(left: &str, right: &str) -> bool {
    if left.is_ascii() && right.is_ascii() {
        return left.eq_ignore_ascii_case(right);
    }
    lowercase(left).eq(lowercase(right))
}
