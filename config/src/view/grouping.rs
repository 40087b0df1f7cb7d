//! A query's result in terms of its last `GROUP BY`.

use rollhouse_sql::{AggregateCall, Expr, Plan};

pub(crate) struct Grouping<'a> {
    /// Over the rows that are grouped.
    pub keys: &'a [Expr],
    pub calls: &'a [AggregateCall],
    /// The result columns, over the keys and then the calls.
    pub outputs: Vec<Expr>,
    /// The rows that are grouped.
    pub input: &'a Plan,
}

impl<'a> Grouping<'a> {
    pub fn of(plan: &'a Plan) -> Option<Self> {
        match plan {
            Plan::Aggregate { input, keys, calls } => Some(Self { input, keys, calls, outputs: plan.columns() }),
            Plan::Filter { input, .. } => Self::of(input),
            Plan::Project { input, outputs } => {
                let below = Self::of(input)?;
                let mut inline = |node: &Expr| node.as_column().map(|index| below.outputs[index].clone());
                Some(Self { outputs: outputs.iter().map(|output| output.rewrite(&mut inline)).collect(), ..below })
            }
            _ => None,
        }
    }

    /// The aggregate that an output, or a part of one, is.
    pub fn as_call(&self, output: &Expr) -> Option<&'a AggregateCall> {
        self.calls.get(output.as_column()?.checked_sub(self.keys.len())?)
    }

    pub fn reads_calls(&self, output: &Expr) -> bool {
        output.columns().iter().any(|index| *index >= self.keys.len())
    }
}
