//! Number literals that are headed for a known type. `0.29` as a `Float64` is a little less than 0.29, and a decimal
//! made from that would be 0.28.

use rollhouse_formats::ColumnType;

use super::scope::{Place, Scope};
use crate::ast::{self, Literal};
use crate::{Expr, Result};

impl<'a> Scope<'a> {
    /// Binds a value that is about to become a `ty`. A number in it is read from its digits, if `reads_digits` holds
    /// for the type of its place.
    pub(super) fn bind_towards(
        &mut self,
        expr: &'a ast::Expr,
        ty: &ColumnType,
        reads_digits: fn(&ColumnType) -> bool,
        place: Place,
    ) -> Result<Expr> {
        let digits = match expr {
            ast::Expr::Literal(Literal::Float(value)) if reads_digits(ty.base()) => value.to_string(),
            ast::Expr::Literal(whole @ (Literal::UInt(_) | Literal::Int(_))) if reads_digits(ty.base()) => {
                whole.to_string()
            }
            _ => {
                let Some((constructor, members)) = typed_members(expr, ty) else { return self.bind(expr, place) };
                let members = members.map(|(member, ty)| self.bind_towards(member, ty, reads_digits, place));
                return Expr::call(constructor, members.collect::<Result<_>>()?);
            }
        };
        Expr::string(&digits).assign(ty.base())
    }
}

/// If `expr` builds an array, map or tuple of the shape of `ty`: its function, and each member with the type of its place.
pub(super) fn typed_members<'e, 't>(
    expr: &'e ast::Expr,
    ty: &'t ColumnType,
) -> Option<(&'e str, impl Iterator<Item = (&'e ast::Expr, &'t ColumnType)>)> {
    let ast::Expr::Call(call) = expr else { return None };
    let types: Vec<&ColumnType> = match (call.name.as_str(), ty.base()) {
        _ if !call.parameters.is_empty() => return None,
        ("array", ColumnType::Array(item)) => vec![item],
        ("map", ColumnType::Map(key, value)) => vec![key, value],
        ("tuple", ColumnType::Tuple(members)) if members.len() == call.arguments.len() => {
            members.iter().map(|member| &member.ty).collect()
        }
        _ => return None,
    };
    Some((&call.name, call.arguments.iter().zip(types.into_iter().cycle())))
}
