//! A table's `TTL` clause.

use super::parser::Parser;
use crate::Result;
use crate::ast::{Destination, Expr, TtlAction, TtlRule};

impl Parser<'_> {
    pub(super) fn ttl_rules(&mut self) -> Result<Vec<TtlRule>> {
        self.list_while(Self::ttl_rule, |ahead| !ahead.sees_alter_action())
    }

    fn ttl_rule(&mut self) -> Result<TtlRule> {
        let expires = self.expression()?;
        let is_delete = self.eat("DELETE");
        let filter = self.clause("WHERE", Self::expression)?;
        let action = match () {
            () if !is_delete && self.eat("GROUP BY") => self.grouping()?,
            () if is_delete || filter.is_some() => TtlAction::Delete,
            () if self.eat("TO") => TtlAction::Move(self.destination()?),
            () if self.eat("RECOMPRESS CODEC (") => TtlAction::Recompress(self.list_until(")", Self::codec)?),
            () => TtlAction::Delete,
        };
        Ok(TtlRule { expires, action, filter })
    }

    fn grouping(&mut self) -> Result<TtlAction> {
        let keys = self.list_while(Self::expression, |ahead| !ahead.sees_alter_action() && !ahead.sees_rule())?;
        let assignment = |parser: &mut Self| {
            let column = parser.column_name()?;
            parser.expect("=")?;
            Ok((column, parser.expression()?))
        };
        let sees_assignment = |ahead: &mut Self| ahead.column_name().is_ok() && ahead.token.is("=");
        let set = self.clause("SET", |parser| parser.list_while(assignment, sees_assignment))?;
        Ok(TtlAction::GroupBy { keys, set: set.unwrap_or_default() })
    }

    /// Tells the next rule from one more key: it has an action, or it adds an interval to a time.
    fn sees_rule(&mut self) -> bool {
        let is_interval = |expr: &Expr| matches!(expr, Expr::Call(call) if call.name.starts_with("toInterval"));
        let Ok(expr) = self.expression() else { return false };
        ["DELETE", "WHERE", "TO", "RECOMPRESS", "GROUP BY"].iter().any(|action| self.sees(action))
            || matches!(&expr, Expr::Call(call) if call.name == "plus" && call.arguments.iter().any(is_interval))
    }

    pub(super) fn destination(&mut self) -> Result<Destination> {
        match () {
            () if self.eat("DISK") => self.string().map(Destination::Disk),
            () if self.eat("VOLUME") => self.string().map(Destination::Volume),
            () => Err(self.expected("`DISK` or `VOLUME`")),
        }
    }
}
