//! `CREATE`.

use super::parser::Parser;
use crate::Result;
use crate::ast::{Codec, ColumnDefinition, CreateTable, CreateView, DefaultKind, Engine, Expr, ObjectName};
use crate::ast::{Offset, Statement, TtlRule};

impl Parser<'_> {
    /// What follows `CREATE`.
    pub(super) fn create(&mut self) -> Result<Statement> {
        if self.eat("TABLE") {
            return Ok(Statement::CreateTable(Box::new(self.create_table()?)));
        }
        if self.eat("MATERIALIZED VIEW") {
            return Ok(Statement::CreateView(Box::new(self.create_view()?)));
        }
        if self.eat("DATABASE") {
            let (if_not_exists, name) = (self.eat("IF NOT EXISTS"), self.name()?);
            self.refuse(&["ON CLUSTER"])?;
            if !self.eat("ENGINE = Atomic") && self.token.is("ENGINE") {
                return Err(self.unsupported("a database engine other than Atomic"));
            }
            return Ok(Statement::CreateDatabase { name, if_not_exists });
        }
        let others = ["OR REPLACE", "TEMPORARY TABLE", "VIEW", "DICTIONARY", "FUNCTION", "USER", "ROLE", "INDEX"];
        Err(match others.iter().find(|phrase| self.sees(phrase)) {
            Some(phrase) => self.unsupported(&format!("CREATE {phrase}")),
            None => self.expected("`TABLE`, `MATERIALIZED VIEW` or `DATABASE`"),
        })
    }

    fn created_name(&mut self) -> Result<(bool, ObjectName)> {
        let created = (self.eat("IF NOT EXISTS"), self.object_name()?);
        self.refuse(&["ON CLUSTER", "REFRESH"])?;
        Ok(created)
    }

    fn create_table(&mut self) -> Result<CreateTable> {
        let (if_not_exists, name) = self.created_name()?;
        let (columns, primary_key) = self.columns()?;
        let mut ahead = self.clone();
        let like = match ahead.eat("AS") && !ahead.sees_query() {
            true => self.clause("AS", Self::object_name)?,
            false => None,
        };
        let engine = self.engine(primary_key)?;
        let comment = self.clause("COMMENT", Self::string)?;
        let fill = self.clause("AS", Self::query)?;
        Ok(CreateTable { name, if_not_exists, columns, like, engine, comment, fill })
    }

    fn create_view(&mut self) -> Result<CreateView> {
        let (if_not_exists, name) = self.created_name()?;
        let to = self.clause("TO", Self::object_name)?;
        let (columns, primary_key) = self.columns()?;
        let engine = self.engine(primary_key)?;
        let populate = self.eat("POPULATE");
        self.refuse(&["DEFINER", "SQL SECURITY"])?;
        self.expect("AS")?;
        Ok(CreateView { name, if_not_exists, to, columns, engine, populate, query: self.query()? })
    }

    /// The column list, if there is one, and the `PRIMARY KEY` that it may hold.
    fn columns(&mut self) -> Result<(Vec<ColumnDefinition>, Option<Expr>)> {
        let mut primary_key = None;
        let column = |parser: &mut Self| {
            if parser.eat("PRIMARY KEY") {
                primary_key = Some(parser.expression()?);
                return Ok(None);
            }
            parser.refuse(&["INDEX", "PROJECTION", "CONSTRAINT"])?;
            let (start, name) = (parser.token.start, parser.column_name()?);
            parser.column_after_name(name, start).map(Some)
        };
        let columns = self.clause("(", |parser| parser.list_until(")", column))?;
        Ok((columns.into_iter().flatten().flatten().collect(), primary_key))
    }

    pub(super) fn column_after_name(&mut self, name: String, start: usize) -> Result<ColumnDefinition> {
        self.refuse(&["ALIAS", "EPHEMERAL"])?;
        let is_typed = !self.token.is("DEFAULT") && !self.token.is("MATERIALIZED");
        let mut ty = is_typed.then(|| self.column_type()).transpose()?;
        if !self.eat("NOT NULL") && self.eat("NULL") {
            ty = ty.map(|ty| ty.nullable());
        }
        let mut column =
            ColumnDefinition { name, ty, default: None, comment: None, codecs: Vec::new(), offset: Offset(start) };
        loop {
            if column.default.is_none() && self.eat("DEFAULT") {
                column.default = Some((DefaultKind::Default, self.expression()?));
            } else if column.default.is_none() && self.eat("MATERIALIZED") {
                column.default = Some((DefaultKind::Materialized, self.expression()?));
            } else if column.comment.is_none() && self.eat("COMMENT") {
                column.comment = Some(self.string()?);
            } else if column.codecs.is_empty() && self.eat("CODEC (") {
                column.codecs = self.list_until(")", Self::codec)?;
            } else if self.token.is("TTL") {
                return Err(self.unsupported("TTL on a column"));
            } else {
                self.refuse(&["ALIAS", "EPHEMERAL", "STATISTICS", "PRIMARY KEY"])?;
                return Ok(column);
            }
        }
    }

    fn codec(&mut self) -> Result<Codec> {
        let name = self.name()?;
        let arguments = self.clause("(", |parser| parser.list_until(")", Self::literal))?;
        Ok(Codec { name, arguments: arguments.unwrap_or_default() })
    }

    /// `ENGINE` and its clauses, in any order. Clauses with no `ENGINE` mean MergeTree.
    fn engine(&mut self, primary_key: Option<Expr>) -> Result<Option<Engine>> {
        let bare = Engine { name: "MergeTree".to_owned(), offset: self.offset(), ..Engine::default() };
        let mut engine = Engine { primary_key, ..bare.clone() };
        let is_named = self.eat("ENGINE");
        if is_named {
            self.eat("=");
            engine.name = self.name()?;
            engine.arguments = self.clause("(", |parser| parser.list_until(")", Self::expression))?.unwrap_or_default();
        }
        loop {
            if engine.partition_by.is_none() && self.eat("PARTITION BY") {
                engine.partition_by = Some(self.expression()?);
            } else if engine.primary_key.is_none() && self.eat("PRIMARY KEY") {
                engine.primary_key = Some(self.expression()?);
            } else if engine.order_by.is_none() && self.eat("ORDER BY") {
                engine.order_by = Some(self.expression()?);
            } else if engine.ttl.is_empty() && self.eat("TTL") {
                engine.ttl = self.list(Self::ttl_rule)?;
            } else if engine.settings.is_empty() && self.token.is("SETTINGS") {
                engine.settings = self.settings()?;
            } else {
                self.refuse(&["SAMPLE BY"])?;
                return Ok((is_named || engine != bare).then_some(engine));
            }
        }
    }

    pub(super) fn ttl_rule(&mut self) -> Result<TtlRule> {
        let expires = self.expression()?;
        self.eat("DELETE");
        let filter = self.clause("WHERE", Self::expression)?;
        match ["TO DISK", "TO VOLUME", "RECOMPRESS", "GROUP BY"].iter().find(|action| self.sees(action)) {
            Some(action) => Err(self.unsupported(&format!("TTL ... {action}"))),
            None => Ok(TtlRule { expires, filter }),
        }
    }
}
