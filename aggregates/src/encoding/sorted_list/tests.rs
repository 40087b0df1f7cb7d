use super::*;

#[test]
fn lists_of_every_length_and_range_read_back() {
    let mut random = fastrand::Rng::with_seed(1);
    for shift in 0..64 {
        for count in [0, 1, 2, 7, 8, 9, 63, 64, 65, 500] {
            let mut values: Vec<u64> = (0..count).map(|_| random.u64(..) >> shift).collect();
            values.sort_unstable();
            let mut bytes = Vec::new();
            write_sorted_list(&values, &mut bytes);
            let mut stored = Reader::new(&bytes);
            assert_eq!(SortedList::read(&mut stored).unwrap().collect::<Vec<_>>(), values);
            stored.expect_end().unwrap();
        }
    }
}
