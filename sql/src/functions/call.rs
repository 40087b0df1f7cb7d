//! A call that is being resolved: checks and conversions of its arguments.

use arrow::array::ArrayRef;
use rollhouse_formats::{ColumnType, Tz};

use super::{is_enum, is_text, is_whole, nullable_if};
use crate::expr::{Expr, Kernel, Value};
use crate::{Error, ErrorKind, Result};

pub(super) struct Call {
    pub name: &'static str,
    pub arguments: Vec<Expr>,
}

impl Call {
    pub fn new(name: &'static str, arguments: impl Into<Vec<Expr>>) -> Self {
        Self { name, arguments: arguments.into() }
    }

    pub fn argument(&self, index: usize) -> Expr {
        self.arguments[index].clone()
    }

    /// An argument's type, without `Nullable` or `LowCardinality`.
    pub fn base(&self, index: usize) -> ColumnType {
        self.arguments[index].ty().base().clone()
    }

    pub fn has_nullable_argument(&self) -> bool {
        self.arguments.iter().any(|argument| argument.ty().is_nullable())
    }

    pub fn wrong_argument(&self, index: usize, wanted: &str) -> Error {
        let (name, argument) = (self.name, &self.arguments[index]);
        let found = match argument.as_constant() {
            Some(_) => format!("{argument} of type {}", argument.ty()),
            None => format!("a column of type {}", argument.ty()),
        };
        ErrorKind::Type.error(format!("argument {} of `{name}` must be {wanted}, not {found}", index + 1))
    }

    pub fn wrong_types(&self) -> Error {
        let types: Vec<_> = self.arguments.iter().map(|argument| argument.ty().to_string()).collect();
        let message = format!("`{}` cannot be applied to {}; convert with CAST", self.name, types.join(" and "));
        ErrorKind::Type.error(message)
    }

    /// The base type of an argument that passes `test`.
    pub fn require(&self, index: usize, test: fn(&ColumnType) -> bool, wanted: &str) -> Result<ColumnType> {
        Some(self.base(index)).filter(test).ok_or_else(|| self.wrong_argument(index, wanted))
    }

    pub fn require_integer(&self, index: usize) -> Result<ColumnType> {
        self.require(index, is_whole, "an integer")
    }

    /// Converts an argument, which stays nullable if it was.
    pub fn convert(&mut self, index: usize, to: &ColumnType) -> Result<()> {
        self.arguments[index] = self.argument(index).convert(to)?;
        Ok(())
    }

    /// Makes a `String` of an argument that is some kind of text.
    pub fn require_text(&mut self, index: usize) -> Result<()> {
        self.require(index, |ty| is_text(ty) || is_enum(ty), "a string")?;
        self.convert(index, &ColumnType::String)
    }

    pub fn require_all_text(&mut self) -> Result<()> {
        (0..self.arguments.len()).try_for_each(|index| self.require_text(index))
    }

    pub fn constant_text(&self, index: usize) -> Result<&str> {
        self.arguments[index].as_str().ok_or_else(|| self.wrong_argument(index, "a constant string"))
    }

    /// A constant from `least` to `most`, or `None` if the call has no such argument.
    pub fn constant_integer(&self, index: usize, least: i64, most: i64) -> Result<Option<i64>> {
        let Some(argument) = self.arguments.get(index) else { return Ok(None) };
        match argument.as_integer().filter(|value| (least.into()..=most.into()).contains(value)) {
            Some(value) => Ok(Some(value as i64)),
            None => Err(self.wrong_argument(index, &format!("a constant integer from {least} to {most}"))),
        }
    }

    /// The zone that an optional argument names.
    pub fn zone(&self, index: usize) -> Result<Option<Tz>> {
        let Some(argument) = self.arguments.get(index) else { return Ok(None) };
        let zone = argument.as_str().and_then(|name| name.parse().ok());
        zone.map(Some).ok_or_else(|| self.wrong_argument(index, "the name of a time zone, such as 'Europe/Berlin'"))
    }

    /// The call, of exactly type `ty`.
    pub fn build(self, ty: ColumnType, kernel: Kernel) -> Result<Expr> {
        Expr::apply(self.name, self.arguments, ty, kernel)
    }

    /// The call, of type `ty` made nullable if an argument is.
    pub fn returning(self, ty: ColumnType, kernel: Kernel) -> Result<Expr> {
        let ty = nullable_if(self.has_nullable_argument(), ty);
        self.build(ty, kernel)
    }

    /// The call, as an expression that uses an argument more than once. Each argument is still evaluated only
    /// once, so that nested calls do not double the work at each level.
    pub fn defined_as(self, define: impl FnOnce(Self) -> Result<Expr>) -> Result<Expr> {
        let parameter = |(index, argument): (usize, &Expr)| match argument.as_constant() {
            Some(_) => argument.clone(),
            None => Expr::column(index, argument.ty().plain().clone()),
        };
        let body = define(Self::new(self.name, self.arguments.iter().enumerate().map(parameter).collect::<Vec<_>>()))?;
        let ty = body.ty().clone();
        let kernel = Kernel::sees_nulls(move |values, rows| {
            body.evaluate(&values.iter().map(|value| value.broadcast(rows)).collect::<Result<Vec<_>>>()?, rows)
        });
        self.build(ty, kernel)
    }

    /// The usual case: see [`Kernel::strict`].
    pub fn strict(
        self,
        ty: ColumnType,
        compute: impl Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Result<Expr> {
        self.returning(ty, Kernel::strict(compute))
    }
}

/// Applies `combine` row by row. A slice of one value is a constant, which stays in a register.
#[inline]
pub(super) fn pairwise<L: Copy, R: Copy, T>(left: &[L], right: &[R], mut combine: impl FnMut(L, R) -> T) -> Vec<T> {
    match (left, right) {
        (_, &[right]) => left.iter().map(|&left| combine(left, right)).collect(),
        (&[left], _) => right.iter().map(|&right| combine(left, right)).collect(),
        _ => left.iter().zip(right).map(|(&left, &right)| combine(left, right)).collect(),
    }
}

/// [`pairwise`], giving `None` if any row does.
#[inline]
pub(super) fn try_pairwise<L: Copy, R: Copy, T: Default>(
    left: &[L],
    right: &[R],
    combine: impl Fn(L, R) -> Option<T>,
) -> Option<Vec<T>> {
    let mut has_failed = false;
    let results = pairwise(left, right, |left, right| {
        let result = combine(left, right);
        has_failed |= result.is_none();
        result.unwrap_or_default()
    });
    (!has_failed).then_some(results)
}
