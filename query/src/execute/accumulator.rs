//! Our aggregate functions as DataFusion's. Between its stages a group travels as its stored state.

use std::fmt::{self, Debug, Formatter};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, LargeBinaryArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::{Result as OperatorResult, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::{AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator};
use datafusion_expr::{Signature, Volatility};
use parking_lot::Mutex;
use rollhouse_aggregates::{Accumulator, Aggregate};
use rollhouse_sql::AggregateCall;

use crate::Error;

pub(super) fn function(call: &AggregateCall) -> Arc<AggregateUDF> {
    let signature = Signature::variadic_any(Volatility::Immutable);
    Arc::new(Function { aggregate: call.function.clone(), arguments: call.arguments.len(), signature }.into())
}

#[derive(Clone, Debug, PartialEq)]
struct Function {
    aggregate: Aggregate,
    arguments: usize,
    signature: Signature,
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.aggregate.name().hash(state);
    }
}

impl Function {
    fn groups(&self) -> Groups {
        Groups { function: self.clone(), states: self.aggregate.accumulator(), count: 0 }
    }
}

impl AggregateUDFImpl for Function {
    /// Not the function's own name: DataFusion takes `min` and `max` for its own, and peeks at their results early.
    fn name(&self) -> &str {
        "aggregate"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> OperatorResult<DataType> {
        Ok(self.aggregate.result_type().arrow_type())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> OperatorResult<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(args.name, DataType::LargeBinary, true))])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> OperatorResult<Box<dyn datafusion_expr::Accumulator>> {
        Ok(Box::new(OneGroup { group: Mutex::new(Groups { count: 1, ..self.groups() }), zeros: Vec::new() }))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> OperatorResult<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.groups()))
    }
}

struct Groups {
    function: Function,
    states: Box<dyn Accumulator>,
    count: usize,
}

impl Groups {
    fn take_states(&mut self, emit: EmitTo) -> Result<LargeBinaryArray, Error> {
        let all = self.states.states(std::mem::take(&mut self.count))?;
        let EmitTo::First(first) = emit else { return Ok(all) };
        // Sorted input lets finished groups leave early. Few groups remain, so putting them back is cheap.
        self.absorb(&all.slice(first, all.len() - first))?;
        Ok(all.slice(0, first))
    }

    /// Makes one group of each state.
    fn absorb(&mut self, states: &LargeBinaryArray) -> Result<(), Error> {
        self.count = states.len();
        Ok(self.states.merge(states, &Vec::from_iter(0..self.count), self.count)?)
    }
}

// No operator is given a FILTER clause, since the -If combinator does that job.
impl GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        count: usize,
    ) -> OperatorResult<()> {
        self.count = count;
        Ok(self.states.update(&values[..self.function.arguments], groups, count).map_err(Error::from)?)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> OperatorResult<()> {
        self.count = count;
        Ok(self.states.merge(states[0].as_binary(), groups, count).map_err(Error::from)?)
    }

    fn state(&mut self, emit: EmitTo) -> OperatorResult<Vec<ArrayRef>> {
        Ok(vec![Arc::new(self.take_states(emit)?)])
    }

    fn evaluate(&mut self, emit: EmitTo) -> OperatorResult<ArrayRef> {
        if emit == EmitTo::All {
            return Ok(self.states.finish(std::mem::take(&mut self.count)).map_err(Error::from)?);
        }
        let mut finished = self.function.groups();
        finished.absorb(&self.take_states(emit)?)?;
        finished.evaluate(EmitTo::All)
    }

    fn convert_to_state(&self, values: &[ArrayRef], _: Option<&BooleanArray>) -> OperatorResult<Vec<ArrayRef>> {
        let (mut each_row, rows) = (self.function.groups(), values[0].len());
        each_row.update_batch(values, &Vec::from_iter(0..rows), None, rows)?;
        each_row.state(EmitTo::All)
    }

    fn size(&self) -> usize {
        self.states.memory_bytes()
    }
}

/// An aggregation with no keys.
struct OneGroup {
    /// The lock is never contended: DataFusion only asks that the type be `Sync`.
    group: Mutex<Groups>,
    /// The group of each row of a batch.
    zeros: Vec<usize>,
}

impl Debug for OneGroup {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.group.lock().function.fmt(f)
    }
}

impl datafusion_expr::Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> OperatorResult<()> {
        self.zeros.resize(values[0].len(), 0);
        self.group.get_mut().update_batch(values, &self.zeros, None, 1)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> OperatorResult<()> {
        self.group.get_mut().merge_batch(states, &vec![0; states[0].len()], 1)
    }

    fn state(&mut self) -> OperatorResult<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::try_from_array(&self.group.get_mut().take_states(EmitTo::All)?, 0)?])
    }

    fn evaluate(&mut self) -> OperatorResult<ScalarValue> {
        ScalarValue::try_from_array(&self.group.get_mut().evaluate(EmitTo::All)?, 0)
    }

    fn size(&self) -> usize {
        self.group.lock().size()
    }
}
