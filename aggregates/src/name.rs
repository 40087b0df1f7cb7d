//! Splits a name such as `sumIfState` into its function and combinators.

use crate::function::Definition;
use crate::functions;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combinator {
    If,
    State,
    Merge,
}

impl Combinator {
    const ALL: [Self; 3] = [Self::If, Self::State, Self::Merge];

    pub fn suffix(self) -> &'static str {
        match self {
            Self::If => "If",
            Self::State => "State",
            Self::Merge => "Merge",
        }
    }
}

pub(crate) struct Name {
    pub definition: &'static Definition,
    /// Innermost first, as they are written.
    pub combinators: Vec<Combinator>,
}

impl Name {
    /// More than any stack that means something, and a bound on the recursion that resolves one.
    const MAX_COMBINATORS: usize = 8;

    pub fn parse(mut text: &str) -> Option<Self> {
        let mut combinators = Vec::new();
        while combinators.len() <= Self::MAX_COMBINATORS {
            if let Some(definition) = functions::find(text) {
                return Some(Self { definition, combinators });
            }
            let strip = |combinator: Combinator| Some((text.strip_suffix(combinator.suffix())?, combinator));
            let (inner, combinator) = Combinator::ALL.into_iter().find_map(strip)?;
            combinators.insert(0, combinator);
            text = inner;
        }
        None
    }

    /// Whether `AggregateFunction` may name this: only `-If` leaves a function's state its own.
    pub fn names_a_state(&self) -> bool {
        self.combinators.iter().all(|combinator| *combinator == Combinator::If)
    }
}
