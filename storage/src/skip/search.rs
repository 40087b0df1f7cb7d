//! What a condition needs a row to contain, for the indexes that can only prove that something is absent.

use arrow::array::{Array, ArrayRef, AsArray};
use rollhouse_formats::{ColumnType, default_column};
use rollhouse_sql::{Expr, ExprKind};

/// A row can meet the condition only if `subject`, or else some items of it, hold what is sought.
pub(super) struct Search {
    subject: Expr,
    sought: Sought,
}

#[derive(Clone)]
pub(super) enum Sought {
    /// Of the items' base type, and never NULL.
    Values { values: ArrayRef, needs_all: bool },
    /// All the pieces of any one alternative.
    Text(Vec<Vec<Piece>>),
}

/// Text that occurs as it is.
#[derive(Clone)]
pub(super) struct Piece {
    pub text: String,
    /// Whether a word that touches that end of the piece is known to stop there.
    pub is_closed_before: bool,
    pub is_closed_after: bool,
}

impl Piece {
    fn closed(text: &str) -> Self {
        Self { text: text.to_owned(), is_closed_before: true, is_closed_after: true }
    }
}

impl Sought {
    pub fn into_text(self) -> Option<Vec<Vec<Piece>>> {
        match self {
            Self::Text(alternatives) => Some(alternatives),
            Self::Values { values, needs_all } => Some(whole_texts(&values, needs_all)?),
        }
    }
}

fn whole_texts(texts: &ArrayRef, needs_all: bool) -> Option<Vec<Vec<Piece>>> {
    let pieces = texts.as_string_opt::<i32>()?.iter().flatten().map(Piece::closed);
    Some(if needs_all { vec![pieces.collect()] } else { pieces.map(|piece| vec![piece]).collect() })
}

/// What the condition seeks in the first of `keys` that it searches. They must be [`searchable`].
pub(super) fn sought_in(keys: &[Expr], condition: &Expr) -> Option<Sought> {
    searches(condition).into_iter().find(|search| keys.contains(&search.subject)).map(|search| search.sought)
}

/// One form for the expressions that are searched alike: a map stands for its keys, and all text is `String`.
pub(super) fn searchable(expr: &Expr) -> Expr {
    let is_text = |ty: &ColumnType| matches!(ty.base(), ColumnType::FixedString(_) | ColumnType::String);
    let text_like = |ty: &ColumnType| if ty.is_nullable() { ColumnType::String.nullable() } else { ColumnType::String };
    let converted = match expr.ty().base() {
        ColumnType::Map(..) => Expr::call("mapKeys", vec![expr.clone()]).map(|keys| searchable(&keys)),
        ColumnType::FixedString(_) => expr.clone().cast(&text_like(expr.ty())),
        ColumnType::Array(item) if is_text(item) => expr.clone().cast(&ColumnType::Array(text_like(item).into())),
        _ => return expr.clone(),
    };
    converted.unwrap_or_else(|_| expr.clone())
}

pub(super) fn as_call(expr: &Expr) -> Option<(&'static str, &[Expr])> {
    if let ExprKind::Call { name, arguments, .. } = expr.kind() { Some((name, arguments)) } else { None }
}

/// The test inside a condition, and the truth value that it must have.
pub(super) fn without_negations(condition: &Expr) -> (&Expr, bool) {
    match as_call(condition) {
        Some((name @ ("not" | "toBool"), [inner])) => {
            let (test, truth) = without_negations(inner);
            (test, truth != (name == "not"))
        }
        _ => (condition, true),
    }
}

fn searches(condition: &Expr) -> Vec<Search> {
    let (test, truth) = without_negations(condition);
    let Some((name, [tested, others @ ..])) = as_call(test) else { return Vec::new() };
    let subject = searchable(tested);
    let sought = match others {
        [constant] => sought_by(name, truth, item_type(&subject), constant),
        _ => None,
    };
    let mut searches: Vec<_> =
        sought.iter().map(|sought| Search { subject: subject.clone(), sought: sought.clone() }).collect();

    // An element that is not there reads as its type's default, which no index has seen.
    if let Some(("arrayElement", [container, key])) = as_call(tested)
        && rejects_default(condition, tested)
    {
        let mut values = Ok(container.clone());
        if let ColumnType::Map(..) = container.ty().base() {
            let subject = searchable(container);
            searches.extend(sought_by("has", true, item_type(&subject), key).map(|sought| Search { subject, sought }));
            values = Expr::call("mapValues", vec![container.clone()]);
        }
        searches
            .extend(values.ok().zip(sought).map(|(values, sought)| Search { subject: searchable(&values), sought }));
    }
    searches
}

fn item_type(subject: &Expr) -> &ColumnType {
    match subject.ty().base() {
        ColumnType::Array(item) => item.base(),
        other => other,
    }
}

fn sought_by(function: &str, truth: bool, item: &ColumnType, argument: &Expr) -> Option<Sought> {
    let constant = argument.as_constant()?;
    let members = || Some(constant.as_list_opt::<i32>()?.value(0));
    let open = |is_closed_before, is_closed_after| {
        let text = argument.as_str()?.to_owned();
        Some(Sought::Text(vec![vec![Piece { text, is_closed_before, is_closed_after }]]))
    };
    match (function, truth) {
        ("equals" | "has" | "mapContains", true) | ("notEquals", false) => {
            Some(Sought::Values { values: as_items(constant, argument.ty(), item)?, needs_all: false })
        }
        ("in" | "hasAny" | "hasAll", true) => {
            let ColumnType::Array(member) = argument.ty().base() else { return None };
            // Inside an array, strings are never dictionaries.
            let values = as_items(&members()?, member.base(), item)?;
            Some(Sought::Values { values, needs_all: function == "hasAll" })
        }
        ("hasToken", true) => open(true, true),
        ("startsWith", true) => open(true, false),
        ("endsWith", true) => open(false, true),
        ("hasAnyTokens" | "hasAllTokens", true) => {
            whole_texts(&members()?, function == "hasAllTokens").map(Sought::Text)
        }
        ("like", true) => {
            let texts = argument.like_pieces()?;
            let last = texts.len() - 1;
            let piece = |(at, text)| Piece { text, is_closed_before: at == 0, is_closed_after: at == last };
            Some(Sought::Text(vec![texts.into_iter().enumerate().map(piece).collect()]))
        }
        _ => None,
    }
}

/// For each constant, the only item that can equal it. `None` if that is not certain.
fn as_items(constants: &ArrayRef, from: &ColumnType, item: &ColumnType) -> Option<ArrayRef> {
    let is_exact_number = |ty: &ColumnType| ty.is_integer() || *ty == ColumnType::Bool;
    let is_one_to_one = match from.base() {
        same if same == item => true,
        ColumnType::String | ColumnType::FixedString(_) => !item.is_temporal(),
        // Several decimals or times can round to one float.
        ColumnType::Float32 | ColumnType::Float64 => is_exact_number(item) || item.is_float(),
        ColumnType::Decimal { .. } => item.is_number() && !item.is_float(),
        other => is_exact_number(other) && (item.is_number() || is_exact_number(item)),
    };
    if !is_one_to_one || constants.logical_null_count() > 0 || item.arrow_type().is_nested() {
        return None;
    }
    let original = Expr::column(0, from.clone());
    let converted = original.clone().cast(item).ok()?;
    let evaluate = |expr: &Expr| expr.evaluate(std::slice::from_ref(constants), constants.len()).ok();
    if from.base() != item && !matches!(from.base(), ColumnType::String | ColumnType::FixedString(_)) {
        let is_intact = Expr::call("equals", vec![converted.clone(), original]).and_then(Expr::condition).ok()?;
        (evaluate(&is_intact)?.as_boolean().true_count() == constants.len()).then_some(())?;
    }
    evaluate(&converted)
}

/// Whether the condition depends on `element` alone, and does not hold where that is the default.
fn rejects_default(condition: &Expr, element: &Expr) -> bool {
    let default = Expr::constant(default_column(element.ty(), 1), element.ty().clone());
    let on_default = condition.rewrite(&mut |part| (part == element).then(|| default.clone()));
    on_default.columns().is_empty()
        && on_default.is_deterministic()
        && on_default.evaluate(&[], 1).is_ok_and(|holds| holds.as_boolean().true_count() == 0)
}
