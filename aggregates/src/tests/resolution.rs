use rollhouse_formats::ColumnType::{Bool, DateTime, UInt8, UInt32, UInt64};
use rollhouse_formats::{AggregateSignature, Tz};

use super::*;
use crate::states_compatible;

fn state(call: &str, arguments: &[ColumnType]) -> ColumnType {
    resolve(call, arguments).unwrap().result_type().clone()
}

fn signature(function: &str, parameters: &[f64], arguments: &[ColumnType]) -> AggregateSignature {
    AggregateSignature { function: function.into(), parameters: parameters.into(), arguments: arguments.into() }
}

#[test]
fn only_standard_names_ignore_case() {
    for name in ["COUNT", "SUMIf", "STDDEV_POP", "medianTimingState", "countMergeState"] {
        assert!(Aggregate::exists(name), "{name}");
    }
    for name in ["UNIQ", "sumif", "If", "State", ""] {
        assert!(!Aggregate::exists(name), "{name}");
    }
    assert_eq!(state("medianState 0.9", &[UInt8]).to_string(), "AggregateFunction(quantile(0.9), UInt8)");
    assert_eq!(resolve("COUNTIf", &[Bool]).unwrap().name(), "countIf");
}

#[test]
fn mistakes_are_told_what_to_write() {
    let uniq = state("uniqState", &[UInt64]);
    for (call, arguments, advice) in [
        ("sum", vec![uniq.clone()], "use uniqMerge"),
        ("max", vec![uniq.clone()], "use uniqMerge"),
        ("avgMerge", vec![uniq.clone()], "use uniqMerge"),
        ("uniqExactMerge", vec![uniq], "use uniqMerge"),
        ("sumMerge", vec![state("sumIfState", &[UInt8, Bool])], "use sumIfMerge"),
        ("uniqMerge", vec![state("uniqIfState", &[UInt8, Bool])], "use uniqIfMerge"),
        ("sumIfMerge", vec![state("sumState", &[UInt8])], "use sumMerge"),
        ("quantilesMerge", vec![state("quantilesState 0.5", &[UInt8])], "needs levels"),
        ("sumMerge", vec![UInt64], "leave out -Merge"),
        ("sum", vec![ColumnType::String], "takes a number, not String"),
        ("sum 1", vec![UInt8], "no parameters"),
        ("sumIf", vec![UInt8, UInt32], "must be a condition"),
        ("sumStateState", vec![UInt8], "twice"),
        ("argMax", vec![UInt8], "takes 2 arguments, not 1"),
        ("uniqCombined 17", vec![UInt8], "precision of 14"),
        ("topK 1e9", vec![UInt8], "from 1 to 65536"),
        ("groupArray 1.5", vec![UInt8], "whole number"),
        ("groupArray 1 2", vec![UInt8], "no parameters but the limit"),
        ("quantileDD 0", vec![UInt8], "relative accuracy"),
        ("topKMerge", vec![state("topKState 2", &[UInt8])], "parameters that are in that type"),
        ("quantileDDMerge 0.02", vec![state("quantileDDState 0.01", &[UInt8])], "parameters that are in that type"),
        ("sumMerge", vec![state("sumArrayState", &[array_of(UInt8)])], "use sumArrayMerge"),
        ("sumArrayOrNull", vec![array_of(UInt8)], "write -OrNull first"),
        ("sumMap", vec![array_of(UInt8)], "and then arrays of numbers"),
        ("quantile 1.5", vec![UInt8], "from 0 to 1"),
        ("quantileExact 0.1 0.2", vec![UInt8], "use quantilesExact"),
    ] {
        let message = resolve(call, &arguments).unwrap_err().to_string();
        assert!(message.contains(advice), "{call}: {message}");
    }
}

#[test]
fn a_merge_brings_its_own_levels() {
    let (make, columns) = resolve_for("quantileState 1", &[(UInt8, &["0", "10"])]);
    let (ty, states) = (make.result_type(), merged(&make, &columns, 1));
    for (call, expected) in [("quantileMerge", "5"), ("quantileMerge 0.1", "1"), ("quantilesMerge 0 1", "[0,10]")] {
        let merge = resolve(call, std::slice::from_ref(ty)).unwrap();
        assert_eq!(text(merge.result_type(), &merged(&merge, std::slice::from_ref(&states), 1)), [expected]);
    }
    assert_eq!(text(&ColumnType::Float64, &crate::finalize(ty, &states).unwrap()), ["10"]);
}

#[test]
fn column_types_are_validated() {
    let simple = |function: &str, value| {
        Aggregate::merging(&ColumnType::SimpleAggregateFunction { function: function.into(), value: Box::new(value) })
    };
    assert!(simple("sum", UInt64.nullable()).is_ok());
    assert!(simple("sum", UInt32).unwrap_err().to_string().contains("SimpleAggregateFunction(sum, UInt64)"));
    assert!(simple("uniq", UInt64).unwrap_err().to_string().contains("use AggregateFunction"));
    let stored = |function, arguments: &[ColumnType]| {
        Aggregate::merging(&ColumnType::AggregateFunction(Arc::new(signature(function, &[], arguments))))
    };
    assert!(stored("medianIf", &[UInt8, UInt8]).is_ok());
    assert!(stored("sum", &[ColumnType::String]).unwrap_err().to_string().contains("takes a number"));
    assert!(stored("sumState", &[UInt8]).is_err());
    assert!(stored("nonsense", &[UInt8]).is_err());
}

#[test]
fn states_convert_only_where_their_bytes_mean_the_same() {
    let of = |function, arguments: &[ColumnType]| signature(function, &[], arguments);
    for (from, to, compatible) in [
        (of("uniq", &[low_cardinality(ColumnType::String)]), of("uniq", &[ColumnType::String]), true),
        (of("max", &[DateTime(Some(Tz::Asia__Tokyo))]), of("max", &[DateTime(None)]), true),
        (of("median", &[UInt8]), signature("quantiles", &[0.1, 0.2], &[UInt8]), true),
        (of("sumIf", &[UInt8, Bool]), of("sum", &[UInt8]), true),
        (of("countIf", &[UInt32, UInt8]), of("count", &[]), true),
        (of("sum", &[UInt8]), of("sum", &[UInt32]), false),
        (of("any", &[array_of(UInt8)]), of("any", &[array_of(UInt8.nullable())]), false),
        (of("uniqIf", &[UInt8, UInt8]), of("uniq", &[UInt8, UInt8]), false),
        (of("quantile", &[UInt8]), of("quantileTDigest", &[UInt8]), false),
    ] {
        assert_eq!(states_compatible(&from, &to), compatible, "{from} to {to}");
    }
}
