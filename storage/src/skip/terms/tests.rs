use arrow::array::StringArray;
use fastrand::Rng;
use rollhouse_sql::tokens;

use super::{for_each_word, hash_term};

#[test]
fn the_words_of_a_column_are_those_of_its_rows() {
    let mut rng = Rng::with_seed(1);
    let long = "x".repeat(61);
    let parts = ["", " ", "a", "Z9", "_", "-", "é", "磁盘", "\0", "@[`{/:", &long];
    for _ in 0..500 {
        let row = |_| (0..rng.usize(..8)).map(|_| parts[rng.usize(..parts.len())]).collect::<String>();
        let texts = StringArray::from_iter_values((0..12).map(row));
        let texts = texts.slice(rng.usize(..4), rng.usize(..8));
        let mut found = Vec::new();
        for_each_word(&texts, |word| found.push(str::from_utf8(&texts.value_data()[word]).unwrap()));
        assert_eq!(found, texts.iter().flatten().flat_map(tokens).collect::<Vec<_>>());
    }
}

#[test]
fn a_hash_does_not_depend_on_what_surrounds_the_term() {
    let buffer = b"the quick brown fox jumps over the lazy dog";
    for (start, end) in (0..buffer.len()).flat_map(|start| (start..=buffer.len()).map(move |end| (start, end))) {
        assert_eq!(hash_term(buffer, start..end, 7), hash_term(&buffer[start..end], 0..end - start, 7));
    }
}

#[test]
fn stored_hashes_never_change() {
    let text = b"4bf92f3577b34da6a3ce929d0e0e4736";
    assert_eq!([hash_term(text, 0..5, 0), hash_term(text, 0..32, 3)], [10703686592348952904, 10628207724951877782]);
}
