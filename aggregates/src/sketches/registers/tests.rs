use super::*;

#[test]
fn a_code_keeps_the_index_and_rank_of_its_hash() {
    for rank in 1..=50 {
        for rest in [0, u64::MAX] {
            let mut registers = Registers::default();
            registers.add(code_of(7 << 50 | (1 << 63 | rest) >> (13 + rank)));
            assert_eq!(u32::from(registers.0[7]), rank.min(MAX_RANK));
        }
    }
}

#[test]
fn both_layouts_keep_outlying_ranks() {
    let mut random = fastrand::Rng::with_seed(1);
    for (set, least) in [(2000, 1), (MAX_LISTED + 1, 1), (Registers::COUNT, 9)] {
        let mut registers = Registers::default();
        registers.0[..set].fill_with(|| random.u8(least..=MAX_RANK as u8));
        let mut bytes = Vec::new();
        registers.write(&mut bytes);
        let mut read = Registers::default();
        read.merge(&mut Reader::new(&bytes)).unwrap();
        assert!(read.0 == registers.0, "{set} registers set");
    }
}
