//! Resolves a name and argument types to a function with its combinators.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, new_empty_array};
use arrow::compute::concat;
use rollhouse_formats::{AggregateSignature, ColumnType};

use crate::accumulator::{Accumulator, GroupAccumulator};
use crate::compatibility::states_compatible;
use crate::error::{Error, Result};
use crate::function::{Call, Definition, Kernel};
use crate::functions;
use crate::name::{Combinator, Name};

/// A function with its combinators and argument types.
#[derive(Clone)]
pub struct Aggregate(Arc<Resolved>);

pub(crate) struct Resolved {
    /// What was asked for, under its canonical name.
    pub call: AggregateSignature,
    /// The type of the states that this makes.
    pub state: AggregateSignature,
    pub kernel: Arc<dyn Kernel>,
    /// How many of the last arguments are `-If` conditions.
    pub conditions: usize,
    pub reads_states: bool,
    pub gives_states: bool,
    pub result: ColumnType,
}

impl Aggregate {
    pub fn exists(name: &str) -> bool {
        Name::parse(name).is_some()
    }

    /// The names without combinators.
    pub fn names() -> impl Iterator<Item = &'static str> {
        functions::all().flat_map(|definition| std::iter::once(&definition.name).chain(definition.aliases)).copied()
    }

    pub fn resolve(name: &str, parameters: &[f64], arguments: &[ColumnType]) -> Result<Self> {
        let name = parse(name)?;
        Ok(Self(Arc::new(resolve(name.definition, &name.combinators, parameters, arguments)?)))
    }

    /// Folds an `AggregateFunction` or `SimpleAggregateFunction` column into its own type, which this also validates.
    pub fn merging(column: &ColumnType) -> Result<Self> {
        let mut resolved = match column {
            ColumnType::SimpleAggregateFunction { function, value } => resolve_simple(function, value)?,
            _ => resolve_stored(column, &[Combinator::Merge, Combinator::State])?,
        };
        resolved.result = column.clone();
        Ok(Self(Arc::new(resolved)))
    }

    /// The `-Merge` of an `AggregateFunction` column, with the parameters in its type.
    pub fn finalizing(column: &ColumnType) -> Result<Self> {
        Ok(Self(Arc::new(resolve_stored(column, &[Combinator::Merge])?)))
    }

    pub fn name(&self) -> &str {
        &self.0.call.function
    }

    pub fn result_type(&self) -> &ColumnType {
        &self.0.result
    }

    pub fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(GroupAccumulator::new(Arc::clone(&self.0)))
    }
}

impl PartialEq for Aggregate {
    fn eq(&self, other: &Self) -> bool {
        self.0.call == other.0.call && self.0.result == other.0.result
    }
}

impl Eq for Aggregate {}

impl fmt::Debug for Aggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Aggregate({})", self.0.call)
    }
}

/// `finalizeAggregation`: the result of each state on its own.
pub fn finalize(column: &ColumnType, states: &ArrayRef) -> Result<ArrayRef> {
    // A sketch is larger in memory than stored, so only this many are open at once.
    const STATES_AT_ONCE: usize = 1024;
    let aggregate = Aggregate::finalizing(column)?;
    if states.is_empty() {
        return Ok(new_empty_array(&aggregate.result_type().arrow_type()));
    }
    let mut accumulator = aggregate.accumulator();
    let groups: Vec<usize> = (0..states.len().min(STATES_AT_ONCE)).collect();
    let mut results = Vec::new();
    for start in (0..states.len()).step_by(STATES_AT_ONCE) {
        let count = STATES_AT_ONCE.min(states.len() - start);
        accumulator.update(&[states.slice(start, count)], &groups[..count], count)?;
        results.push(accumulator.finish(count)?);
    }
    Ok(concat(&results.iter().map(AsRef::as_ref).collect::<Vec<_>>())?)
}

fn parse(name: &str) -> Result<Name> {
    Name::parse(name).ok_or_else(|| {
        let known = Aggregate::names().collect::<Vec<_>>().join(", ");
        Error::new(format!("unknown aggregate function {name}; there are {known}, each with -If, -State and -Merge"))
    })
}

fn resolve_stored(column: &ColumnType, outer: &[Combinator]) -> Result<Resolved> {
    let ColumnType::AggregateFunction(stored) = column.plain() else {
        return Err(Error::new(format!("{column} is not an aggregate state; a -State function makes one")));
    };
    let name = parse(&stored.function)?;
    if !name.names_a_state() {
        return Err(Error::new(format!("{column} must name its function without -State or -Merge")));
    }
    resolve(name.definition, &[&name.combinators, outer].concat(), &stored.parameters, std::slice::from_ref(column))
}

fn resolve_simple(function: &str, value: &ColumnType) -> Result<Resolved> {
    let Some(definition) = functions::find(function).filter(|definition| definition.simple) else {
        let simple = functions::all().filter(|definition| definition.simple).map(|definition| definition.name);
        return Err(Error::new(format!(
            "SimpleAggregateFunction takes one of {}, not {function}; use AggregateFunction for the others",
            simple.collect::<Vec<_>>().join(", ")
        )));
    };
    let resolved = resolve_plain(definition, &[], std::slice::from_ref(value))?;
    let result = &resolved.result;
    if result != value.plain() {
        return Err(Error::new(format!(
            "{function} of {value} gives {result}; declare the column as SimpleAggregateFunction({function}, {result})"
        )));
    }
    Ok(resolved)
}

fn resolve(
    definition: &Definition,
    combinators: &[Combinator],
    parameters: &[f64],
    arguments: &[ColumnType],
) -> Result<Resolved> {
    let Some((outer, inner)) = combinators.split_last() else {
        return resolve_plain(definition, parameters, arguments);
    };
    let name = combinators.iter().fold(definition.name.to_owned(), |name, combinator| name + combinator.suffix());
    let call = signature(name, parameters, arguments);
    let resolve_inner = |arguments: &[ColumnType]| resolve(definition, inner, parameters, arguments);
    match outer {
        Combinator::If => with_condition(call, &resolve_inner),
        Combinator::Merge => reading_states(call, &resolve_inner),
        Combinator::State => giving_states(call, resolve_inner(arguments)?),
    }
}

type ResolveInner<'a> = &'a dyn Fn(&[ColumnType]) -> Result<Resolved>;

fn with_condition(call: AggregateSignature, resolve_inner: ResolveInner<'_>) -> Result<Resolved> {
    let is_condition =
        |ty: &ColumnType| matches!(ty.base(), ColumnType::Bool | ColumnType::UInt8 | ColumnType::Nothing);
    let Some((_, values)) = call.arguments.split_last().filter(|(last, _)| is_condition(last)) else {
        let name = &call.function;
        return Err(Error::new(format!(
            "the last argument of {name} must be a condition (UInt8 or Bool), as in x > 0"
        )));
    };
    let inner = resolve_inner(values)?;
    let state = if inner.reads_states || inner.gives_states { inner.state } else { call.clone() };
    Ok(Resolved { call, state, conditions: inner.conditions + 1, ..inner })
}

fn reading_states(call: AggregateSignature, resolve_inner: ResolveInner<'_>) -> Result<Resolved> {
    let name = &call.function;
    let [column @ ColumnType::AggregateFunction(stored)] = call.arguments.as_slice() else {
        return Err(Error::new(format!(
            "{name} takes one argument, an AggregateFunction state; for ordinary values and SimpleAggregateFunction \
             columns, leave out -Merge"
        )));
    };
    let is_right_function = Name::parse(name)
        .zip(Name::parse(&stored.function))
        .is_some_and(|(asked, stored)| asked.definition.state_name() == stored.definition.state_name());
    match resolve_inner(&stored.arguments) {
        Ok(inner) if states_compatible(stored, &inner.state) => {
            Ok(Resolved { call, conditions: 0, reads_states: true, ..inner })
        }
        // The fault is in the parameters or in the type itself, and another name would not mend it.
        Err(error) if is_right_function && name.contains("If") == stored.function.contains("If") => Err(error),
        _ => Err(Error::new(format!("{name} cannot merge {column}; use {}Merge", stored.function))),
    }
}

fn giving_states(call: AggregateSignature, inner: Resolved) -> Result<Resolved> {
    if inner.gives_states {
        return Err(Error::new(format!("{} has -State twice; write it once", call.function)));
    }
    let result = ColumnType::AggregateFunction(Arc::new(inner.state.clone()));
    Ok(Resolved { call, gives_states: true, result, ..inner })
}

fn resolve_plain(definition: &Definition, parameters: &[f64], arguments: &[ColumnType]) -> Result<Resolved> {
    let name = definition.name;
    if !definition.argument_count.contains(&arguments.len()) {
        let expected = match (*definition.argument_count.start(), *definition.argument_count.end()) {
            (1, 1) => "1 argument".to_owned(),
            (least, usize::MAX) => format!("{least} or more arguments"),
            (least, most) if least == most => format!("{least} arguments"),
            (least, most) => format!("{least} to {most} arguments"),
        };
        return Err(Error::new(format!("{name} takes {expected}, not {}", arguments.len())));
    }
    if !definition.takes_parameters && !parameters.is_empty() {
        return Err(Error::new(format!("{name} takes no parameters; write {name}(...) with one pair of brackets")));
    }
    let bases: Vec<ColumnType> = arguments.iter().map(|argument| argument.base().clone()).collect();
    let kernel = if bases.contains(&ColumnType::Nothing) && !definition.counts {
        functions::always_null()
    } else {
        (definition.build)(&Call { name, parameters, arguments: &bases })?
    };
    let null_when_empty = !definition.counts && arguments.iter().any(ColumnType::is_nullable);
    let result = if null_when_empty { kernel.result_type().nullable() } else { kernel.result_type() };
    let call = signature(name.to_owned(), parameters, arguments);
    Ok(Resolved { state: call.clone(), call, kernel, conditions: 0, reads_states: false, gives_states: false, result })
}

fn signature(function: String, parameters: &[f64], arguments: &[ColumnType]) -> AggregateSignature {
    let arguments = arguments.iter().map(|argument| argument.plain().clone()).collect();
    AggregateSignature { function, parameters: parameters.to_vec(), arguments }
}
