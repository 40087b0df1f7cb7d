//! `JOIN`.

use super::parser::Parser;
use crate::Result;
use crate::ast::{Join, JoinConstraint, JoinKind};

const OUTER_KINDS: [(&str, JoinKind); 3] =
    [("LEFT", JoinKind::Left), ("RIGHT", JoinKind::Right), ("FULL", JoinKind::Full)];

impl Parser<'_> {
    pub(super) fn joins(&mut self) -> Result<Vec<Join>> {
        let mut joins = Vec::new();
        while let Some(join) = self.join()? {
            self.descend()?; // each join is one more level of the plan
            joins.push(join);
        }
        Ok(joins)
    }

    fn join(&mut self) -> Result<Option<Join>> {
        let start = self.token.start;
        self.eat("GLOBAL"); // means nothing on one server
        if self.eat(",") || self.eat("CROSS JOIN") {
            return Ok(Some(Join { kind: JoinKind::Inner, table: self.source()?, constraint: JoinConstraint::None }));
        }
        self.strictness()?;
        let outer = OUTER_KINDS.into_iter().find(|(word, _)| self.eat(word)).map(|(_, kind)| kind);
        self.eat(if outer.is_some() { "OUTER" } else { "INNER" });
        self.strictness()?;
        if outer.is_some() {
            self.eat("OUTER");
        }
        if self.token.start == start && !self.sees("JOIN") {
            return Ok(None);
        }
        self.expect("JOIN")?;
        let table = self.source()?;
        Ok(Some(Join { kind: outer.unwrap_or(JoinKind::Inner), table, constraint: self.join_constraint()? }))
    }

    /// A join's strictness may stand before or after its kind.
    fn strictness(&mut self) -> Result<()> {
        if let Some(word) = ["ANY", "SEMI", "ANTI", "ASOF", "PASTE", "ARRAY"].iter().find(|word| self.sees(word)) {
            return Err(self.unsupported(&format!("{word} JOIN")));
        }
        self.eat("ALL");
        Ok(())
    }

    fn join_constraint(&mut self) -> Result<JoinConstraint> {
        if self.eat("ON") {
            return self.aliased_expression().map(JoinConstraint::On);
        }
        if !self.eat("USING") {
            return Err(self.expected("`ON` or `USING`"));
        }
        let names = |parser: &mut Self| parser.list(Self::column_name);
        if self.token.is("(") { self.parenthesized(names) } else { names(self) }.map(JoinConstraint::Using)
    }
}
