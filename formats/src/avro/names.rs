//! Matches the paths of columns to the fields of a record and the keys of a map.

use super::schema::Field;
use crate::ColumnType;
use crate::letter_case::same_but_for_case;

/// A slot, and the way to its value from the value at hand.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub slot: usize,
    pub ty: &'a ColumnType,
    /// Names joined by dots. There is none left once the value is reached.
    pub path: Option<&'a str>,
}

impl<'a> Target<'a> {
    /// Each name that the path may start with, and the target beyond it. A name may itself hold dots.
    fn first_names(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.path.into_iter().flat_map(move |path| {
            let splits = path.rmatch_indices('.').map(move |(dot, _)| (&path[..dot], Some(&path[dot + 1..])));
            [(path, None)].into_iter().chain(splits).map(move |(name, path)| (name, Self { path, ..self }))
        })
    }

    fn find(self, fields: &[Field], matches: impl Fn(usize, &str) -> bool) -> Option<(usize, Self)> {
        self.first_names()
            .find_map(|(name, target)| Some(((0..fields.len()).find(|index| matches(*index, name))?, target)))
    }
}

/// The targets of each field. A name beats an alias, and case is ignored only for a field that no target names exactly.
pub(super) fn targets_by_field<'a>(fields: &[Field], targets: &[Target<'a>]) -> Vec<Vec<Target<'a>>> {
    let mut by_field = vec![Vec::new(); fields.len()];
    let mut inexact = Vec::new();
    for target in targets {
        let found = target
            .find(fields, |index, name| fields[index].name == name)
            .or_else(|| target.find(fields, |index, name| fields[index].aliases.iter().any(|alias| alias == name)));
        match found {
            Some((index, target)) => by_field[index].push(target),
            None => inexact.push(target),
        }
    }
    // Two columns under one record may spell it differently, so only a field that is read whole is taken.
    let is_free: Vec<bool> = by_field.iter().map(|exact| exact.iter().all(|target| target.path.is_some())).collect();
    for target in inexact {
        let found = target.find(fields, |index, name| is_free[index] && same_but_for_case(&fields[index].name, name));
        let found = found.or_else(|| {
            target.find(fields, |index, name| {
                is_free[index] && fields[index].aliases.iter().any(|alias| same_but_for_case(alias, name))
            })
        });
        if let Some((index, target)) = found {
            by_field[index].push(target);
        }
    }
    by_field
}

/// The field that one name of a root leads to, by the rules for a column's.
pub(super) fn field_named(fields: &[Field], name: &str) -> Option<usize> {
    let by_field = targets_by_field(fields, &[Target { slot: 0, ty: &ColumnType::Nothing, path: Some(name) }]);
    by_field.iter().position(|targets| targets.iter().any(|target| target.path.is_none()))
}

/// Every key of a map that would lead to a target. Keys are data, and match exactly.
pub(super) fn targets_by_key<'a>(targets: &[Target<'a>]) -> Vec<(&'a str, Vec<Target<'a>>)> {
    let mut by_key: Vec<(&str, Vec<Target>)> = Vec::new();
    for (name, target) in targets.iter().flat_map(|target| target.first_names()) {
        match by_key.iter_mut().find(|(key, _)| *key == name) {
            Some((_, targets)) => targets.push(target),
            None => by_key.push((name, vec![target])),
        }
    }
    by_key
}
