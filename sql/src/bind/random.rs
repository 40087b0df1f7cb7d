//! Equal calls of `rand()` give one value in a row, as in ClickHouse. An alias of one relies on that.

use crate::{Expr, Plan};

/// Applies `filters` to `plan`. A random call that they and `readers` repeat becomes a column, which all of them read.
pub(super) fn filter_drawing_once<'e>(
    plan: Plan,
    filters: Vec<Expr>,
    readers: impl IntoIterator<Item = &'e mut Expr>,
) -> Plan {
    let readers: Vec<_> = readers.into_iter().collect();
    let draws = repeated_draws(filters.iter().chain(readers.iter().map(|reader| &**reader)));
    if draws.is_empty() {
        return filters.into_iter().fold(plan, Plan::filter);
    }
    let columns = plan.columns();
    let first_drawn = columns.len();
    let read_drawn = |expr: &Expr| {
        expr.rewrite(&mut |part| {
            Some(Expr::column(first_drawn + draws.iter().position(|draw| draw == part)?, part.ty().clone()))
        })
    };
    readers.into_iter().for_each(|reader| *reader = read_drawn(reader));
    // The other conditions stay next to the scan, where indexes can use them.
    let (fixed, random): (Vec<_>, Vec<_>) = filters.iter().flat_map(Expr::conjuncts).partition(Expr::is_deterministic);
    let plan = fixed.into_iter().fold(plan, Plan::filter).project([columns, draws.clone()].concat());
    random.iter().map(read_drawn).fold(plan, Plan::filter)
}

fn repeated_draws<'e>(exprs: impl Iterator<Item = &'e Expr>) -> Vec<Expr> {
    let (mut seen, mut repeated) = (Vec::new(), Vec::new());
    for expr in exprs.filter(|expr| !expr.is_deterministic()) {
        expr.rewrite(&mut |part| {
            if part.is_random_call() && !repeated.contains(part) {
                if seen.contains(part) { &mut repeated } else { &mut seen }.push(part.clone());
            }
            None
        });
    }
    repeated
}
