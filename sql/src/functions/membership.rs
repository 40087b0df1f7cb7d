//! `IN`. The members become values of the tested type, sorted, and the call's second argument.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, UInt32Array, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{concat, filter, take};
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};
use hashbrown::HashSet;
use rollhouse_formats::ColumnType;

use super::comparison::finer_time;
use super::logic::{booleans, join, negate_if};
use super::{Call, collections, is_enum, is_nothing, is_text};
use crate::ast::Literal;
use crate::expr::{Expr, Kernel, Value};
use crate::{ErrorKind, Result};

impl Expr {
    /// `self IN (members)`. NULL is in no set, and a member that the type cannot hold matches nothing.
    pub fn in_set(self, members: Vec<Self>, negated: bool) -> Result<Self> {
        let columns = members.iter().map(|member| Some((member.as_constant()?.clone(), member.ty().clone())));
        let test = match columns.collect::<Option<Vec<_>>>() {
            Some(columns) => membership(self, &columns),
            None => Call::new("equalsAny", [vec![self], members].concat()).defined_as(equals_any),
        };
        negate_if(negated, test?)
    }

    /// `self IN (subquery)`, given the subquery's result.
    pub fn in_column(self, members: &ArrayRef, ty: &ColumnType, negated: bool) -> Result<Self> {
        negate_if(negated, membership(self, &[(members.clone(), ty.clone())])?)
    }
}

/// For members that vary by row. As with constants, only a NULL on the left gives NULL.
fn equals_any(call: Call) -> Result<Expr> {
    let tested = call.argument(0);
    let tests = call.arguments[1..].iter().map(|member| Expr::call("equals", vec![tested.clone(), member.clone()]));
    let any = join("or", tests.collect::<Result<_>>()?)?;
    let found = Expr::call("ifNull", vec![any, Expr::literal(&Literal::UInt(0))])?;
    if !tested.ty().is_nullable() {
        return Ok(found);
    }
    Expr::call("if", vec![Expr::call("isNull", vec![tested])?, Expr::literal(&Literal::Null), found])
}

fn membership(tested: Expr, columns: &[(ArrayRef, ColumnType)]) -> Result<Expr> {
    if is_nothing(tested.ty()) {
        return Ok(Expr::literal(&Literal::Null));
    }
    let ty = tested.ty().base().clone();
    let parts = columns.iter().map(|(values, from)| representable(values, from, &ty)).collect::<Result<Vec<_>>>()?;
    let members = joined(&parts, &ty)?;
    let members = take(&members, &sort_order(&members)?, None)?;
    let kernel = lookup(&members)?;
    let list = ListArray::try_new(ty.arrow_item(), OffsetBuffer::from_lengths([members.len()]), members, None)?;
    let set = Expr::constant(Arc::new(list), ColumnType::Array(Box::new(ty)));
    Call::new("in", [tested, set]).returning(ColumnType::UInt8, kernel)
}

fn sort_order(members: &ArrayRef) -> Result<UInt32Array> {
    rollhouse_aggregates::sort_order(std::slice::from_ref(members), members.len())
        .map_err(|error| ErrorKind::Type.error(format!("IN cannot be used with this type: {error}")))
}

fn joined(parts: &[ArrayRef], ty: &ColumnType) -> Result<ArrayRef> {
    let parts: Vec<_> = parts.iter().map(AsRef::as_ref).collect();
    Ok(if parts.is_empty() { new_empty_array(&ty.arrow_type()) } else { concat(&parts)? })
}

/// Those of `values` that are also values of `to`, as such.
fn representable(values: &ArrayRef, from: &ColumnType, to: &ColumnType) -> Result<ArrayRef> {
    if is_nothing(from) {
        return joined(&[], to);
    }
    let original = Expr::column(0, from.clone());
    let converted = original.clone().assign(to)?;
    let is_intact = intact(original, converted.clone())?.condition()?;
    let convert = |values: ArrayRef| -> Result<ArrayRef> {
        let (rows, columns) = (values.len(), [values]);
        Ok(filter(&converted.evaluate(&columns, rows)?, is_intact.evaluate(&columns, rows)?.as_boolean())?)
    };
    convert(values.clone()).or_else(|error| {
        if is_text(from) && !is_enum(to) && !is_text(to) {
            return Err(error);
        }
        joined(&(0..values.len()).filter_map(|row| convert(values.slice(row, 1)).ok()).collect::<Vec<_>>(), to)
    })
}

/// Whether a conversion kept the value.
fn intact(original: Expr, converted: Expr) -> Result<Expr> {
    let (from, to) = (original.ty().base(), converted.ty().base());
    if let (ColumnType::Tuple(_), ColumnType::Tuple(_)) = (from, to) {
        let pairs = collections::members(&original)?.into_iter().zip(collections::members(&converted)?);
        return join("and", pairs.map(|(original, converted)| intact(original, converted)).collect::<Result<_>>()?);
    }
    if let (true, Some(finer)) = (is_text(from), finer_time(to)) {
        return Expr::call("equals", vec![original.convert(&finer)?, converted]);
    }
    if from == to || is_text(from) || is_text(to) {
        return Expr::call("isNotNull", vec![original]);
    }
    Expr::call("equals", vec![original, converted])
}

fn lookup(members: &ArrayRef) -> Result<Kernel> {
    let layout = members.data_type();
    if layout.is_integer() || layout.is_temporal() {
        let set: HashSet<i64> = Value::column(members.clone()).integers().iter().copied().collect();
        return Ok(Kernel::strict(move |values, rows| {
            let tested = values[0].integers();
            Ok(booleans(rows, |row| set.contains(&tested[row])))
        }));
    }
    if *layout == DataType::Utf8 {
        let set: HashSet<Box<str>> = members.as_string::<i32>().iter().flatten().map(Box::from).collect();
        return Ok(Kernel::strict(move |values, rows| {
            let tested = values[0].texts();
            Ok(booleans(rows, |row| set.contains(tested(row))))
        }));
    }
    let converter = RowConverter::new(vec![SortField::new(layout.clone())])?;
    let encoded = converter.convert_columns(std::slice::from_ref(members))?;
    let set: HashSet<Box<[u8]>> = encoded.iter().map(|member| member.data().into()).collect();
    Ok(Kernel::strict(move |values, rows| {
        let tested = converter.convert_columns(std::slice::from_ref(&values[0].array))?;
        Ok(booleans(rows, |row| set.contains(tested.row(row).data())))
    }))
}
