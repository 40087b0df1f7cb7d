//! Makes the plan for one writer's schema and one set of columns.

use super::library::invalid_schema;
use super::names::{Target, field_named, targets_by_field, targets_by_key};
use super::plan::{Key, Read, Step, Steps, Top};
use super::scalar::Scalar;
use super::schema::{Field, Type, TypeId, WriterSchema};
use crate::error::{Error, Result, shorten};
use crate::message::Rows;
use crate::{ColumnType, TupleField, quote_identifier};

/// Unions of recursive records can multiply at every level of a path.
const MAX_VISITED_TYPES: usize = 1_000_000;
const MAX_DESCRIBED_BRANCHES: usize = 8;

pub(super) fn compile(schema: &WriterSchema, rows: &Rows) -> Result<Top> {
    let columns = &rows.columns;
    let paths: Vec<String> = columns.iter().map(|column| column.path.join(".")).collect();
    let targets =
        (0..columns.len()).map(|slot| Target { slot, ty: columns[slot].builder.base(), path: Some(&paths[slot]) });
    let mut compiler = Compiler { schema, rows, visited_types: 0, counts_unknown_fields: true };
    let top = compiler.top(schema.top, &rows.root, &targets.collect::<Vec<_>>());
    if compiler.visited_types > MAX_VISITED_TYPES {
        return Err(invalid_schema("its unions give too many ways to reach the columns"));
    }
    top
}

struct Compiler<'a> {
    schema: &'a WriterSchema,
    rows: &'a Rows,
    visited_types: usize,
    /// False inside a value that something else reads too.
    counts_unknown_fields: bool,
}

impl Compiler<'_> {
    /// `root` is what is left of the way to the rows.
    fn top(&mut self, ty: TypeId, root: &[String], targets: &[Target]) -> Result<Top> {
        match &self.schema[ty] {
            _ if !self.visit() => Err(self.rows.no_root()),
            Type::Null if root.len() == self.rows.root.len() => Ok(Top::NoRow),
            Type::Null => Err(self.rows.no_root()),
            Type::Union(branches) => {
                let branches = branches.iter().map(|branch| self.top(*branch, root, targets)).collect::<Vec<_>>();
                if branches.iter().all(|branch| matches!(branch, Err(_) | Ok(Top::NoRow))) {
                    return Err(if root.is_empty() { self.nothing_matches(ty, targets) } else { self.lacks_root(ty) });
                }
                Ok(Top::Union(branches.into_iter().map(|branch| branch.unwrap_or_else(Top::Refuse)).collect()))
            }
            Type::Array(item) => {
                let least_bytes = self.schema.size(*item).least_bytes;
                Ok(Top::Items { least_bytes, item: Box::new(self.top(*item, root, targets)?) })
            }
            _ if let Some((name, rest)) = root.split_first() => self.toward_root(ty, name, rest, targets),
            kind => match (self.share_out(ty, targets), kind) {
                (Some(steps), Type::Map(_)) => Ok(Top::RowOfEntries(steps, self.nothing_matches(ty, targets))),
                (Some(steps), _) => Ok(Top::Row(steps)),
                (None, _) if targets.is_empty() => Ok(Top::Row(self.skip(ty))),
                (None, _) => Err(self.nothing_matches(ty, targets)),
            },
        }
    }

    /// As in JSON, the fields beside the way to the root are not counted as unknown.
    fn toward_root(&mut self, ty: TypeId, name: &str, rest: &[String], targets: &[Target]) -> Result<Top> {
        match &self.schema[ty] {
            Type::Record(fields) if let Some(index) = field_named(fields, name) => {
                let [before, after] = [&fields[..index], &fields[index + 1..]].map(|others| {
                    let mut steps = Steps::default();
                    others.iter().for_each(|field| steps.append(self.skip(field.ty)));
                    Steps { unknown_fields: 0, ..steps }
                });
                Ok(Top::Field { before, inner: Box::new(self.top(fields[index].ty, rest, targets)?), after })
            }
            &Type::Map(value) => {
                Ok(Top::Entry { key: name.to_owned(), value, inner: Box::new(self.top(value, rest, targets)?) })
            }
            _ => Err(self.lacks_root(ty)),
        }
    }

    /// Gives `None` if the value leads to no target.
    fn share_out(&mut self, ty: TypeId, targets: &[Target]) -> Option<Steps> {
        if !self.visit() || targets.is_empty() {
            return None;
        }
        let (whole, parts): (Vec<Target>, Vec<Target>) = targets.iter().partition(|target| target.path.is_none());
        let mut readers: Vec<Steps> = Vec::new();
        for target in &whole {
            readers.push(Steps::fill(target.slot, self.read(ty, target.ty).unwrap_or_else(Read::Refuse)));
        }
        let inner = self.counting_unknown_fields(whole.is_empty(), |compiler| compiler.descend(ty, &parts));
        readers.extend(inner);
        together(readers)
    }

    /// Every target has more of its path to go.
    fn descend(&mut self, ty: TypeId, targets: &[Target]) -> Option<Steps> {
        match &self.schema[ty] {
            _ if targets.is_empty() => None,
            Type::Record(fields) => self.fields(fields, &targets_by_field(fields, targets)),
            Type::Union(branches) => {
                let found: Vec<_> = branches.iter().map(|branch| self.share_out(*branch, targets)).collect();
                found.iter().any(Option::is_some).then(|| {
                    let branches = found.into_iter().zip(branches);
                    Steps::of(Step::Union(
                        branches.map(|(steps, ty)| steps.unwrap_or_else(|| self.skip(*ty))).collect(),
                    ))
                })
            }
            &Type::Map(value) => {
                let keys = targets_by_key(targets).into_iter().filter_map(|(name, targets)| {
                    let slots = targets.iter().map(|target| target.slot).collect();
                    Some(Key { name: name.to_owned(), steps: self.share_out(value, &targets)?, slots })
                });
                let keys: Vec<_> = keys.collect();
                (!keys.is_empty()).then(|| Steps::of(Step::Entries { value, keys }))
            }
            &Type::Array(item) => together(targets.iter().filter_map(|target| self.gather(item, *target)).collect()),
            Type::Null | Type::Scalar(_) | Type::Enum(_) => None,
        }
    }

    fn fields(&mut self, fields: &[Field], targets_by_field: &[Vec<Target>]) -> Option<Steps> {
        let (mut steps, mut any_is_read) = (Steps::default(), false);
        for (field, targets) in fields.iter().zip(targets_by_field) {
            let found = self.share_out(field.ty, targets);
            any_is_read |= found.is_some();
            steps.append(found.unwrap_or_else(|| self.skip(field.ty)));
        }
        any_is_read.then_some(steps)
    }

    /// A path through an array gives an array of what it leads to in each item.
    fn gather(&mut self, item: TypeId, target: Target) -> Option<Steps> {
        let ColumnType::Array(item_type) = target.ty.base() else { return None };
        let inner = [Target { slot: 0, ty: item_type, ..target }];
        let part = self.counting_unknown_fields(false, |compiler| compiler.share_out(item, &inner))?;
        let least_bytes = self.schema.size(item).least_bytes;
        Some(Steps::fill(target.slot, Read::Array { least_bytes, item: Box::new(Read::Part(part)) }))
    }

    fn skip(&self, ty: TypeId) -> Steps {
        let size = self.schema.size(ty);
        let steps = match self.schema[ty] {
            Type::Null => return Steps::default(),
            _ if size.is_fixed => Steps::of(Step::SkipBytes(size.least_bytes)),
            _ => Steps::of(Step::Skip(ty)),
        };
        Steps { unknown_fields: self.counts_unknown_fields.into(), ..steps }
    }

    /// Fails if no value of the type could go into the column.
    fn read(&mut self, ty: TypeId, column: &ColumnType) -> Result<Read> {
        let schema = self.schema;
        let mismatch = || Error::new(format_args!("cannot read an Avro {} as {}", describe(schema, ty), column.base()));
        if !self.visit() {
            return Err(mismatch());
        }
        Ok(match (&schema[ty], column.base()) {
            (Type::Null, _) => Read::Null,
            (Type::Union(branches), _) => Read::Union(
                branches.iter().map(|branch| self.read(*branch, column).unwrap_or_else(Read::Refuse)).collect(),
            ),
            (Type::Scalar(scalar), _) => Read::Scalar(*scalar),
            (Type::Enum(symbols), column) => {
                Read::Symbol(symbols.iter().map(|symbol| (symbol.clone(), variant_number(column, symbol))).collect())
            }
            (_, ColumnType::String | ColumnType::FixedString(_)) => Read::Json(ty),
            (&Type::Array(item), ColumnType::Array(column)) => {
                Read::Array { least_bytes: schema.size(item).least_bytes, item: Box::new(self.read(item, column)?) }
            }
            (&Type::Array(item), ColumnType::Tuple(members)) => Read::ArrayAsTuple {
                least_bytes: schema.size(item).least_bytes,
                members: members.iter().map(|member| self.read(item, &member.ty)).collect::<Result<_>>()?,
            },
            // Kafka Connect writes a map like this when its keys are not strings.
            (&Type::Array(item), ColumnType::Map(keys, values)) => match &schema[item] {
                Type::Record(fields) if fields.iter().map(|field| &field.name).eq(["key", "value"]) => Read::Map {
                    least_bytes: schema.size(item).least_bytes,
                    key: Box::new(self.read(fields[0].ty, keys)?),
                    value: Box::new(self.read(fields[1].ty, values)?),
                },
                _ => return Err(mismatch()),
            },
            (&Type::Map(value), ColumnType::Map(_, values)) => Read::Map {
                least_bytes: schema.least_entry_bytes(value),
                key: Box::new(Read::Scalar(Scalar::String)),
                value: Box::new(self.read(value, values)?),
            },
            (Type::Record(fields), ColumnType::Map(_, values)) => {
                let entries = fields.iter().map(|field| Ok((field.name.clone(), self.read(field.ty, values)?)));
                Read::RecordAsMap(entries.collect::<Result<_>>()?)
            }
            (Type::Record(_) | Type::Map(_), ColumnType::Tuple(members)) => {
                Read::Tuple(self.members(ty, members).ok_or_else(mismatch)?)
            }
            _ => return Err(mismatch()),
        })
    }

    /// Named members are matched as columns are, and unnamed ones by position.
    fn members(&mut self, ty: TypeId, members: &[TupleField]) -> Option<Steps> {
        let targets = members.iter().enumerate();
        let targets: Vec<_> =
            targets.map(|(slot, member)| Target { slot, ty: &member.ty, path: member.name.as_deref() }).collect();
        match &self.schema[ty] {
            _ if targets.iter().all(|target| target.path.is_some()) => self.descend(ty, &targets),
            Type::Record(fields) if fields.len() == targets.len() => {
                let by_position = targets.into_iter().map(|target| vec![Target { path: None, ..target }]);
                self.fields(fields, &by_position.collect::<Vec<_>>())
            }
            _ => None,
        }
    }

    fn counting_unknown_fields<T>(&mut self, counts: bool, compile: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.counts_unknown_fields;
        self.counts_unknown_fields &= counts;
        let compiled = compile(self);
        self.counts_unknown_fields = before;
        compiled
    }

    /// Gives `false` once the bound is passed, which `compile` then reports.
    fn visit(&mut self) -> bool {
        self.visited_types += 1;
        self.visited_types <= MAX_VISITED_TYPES
    }

    fn lacks_root(&self, ty: TypeId) -> Error {
        let (root, value) = (self.rows.root.join("."), describe(self.schema, ty));
        Error::new(format_args!("the root {root} leads to no row in the Avro {value}"))
    }

    fn nothing_matches(&self, ty: TypeId, targets: &[Target]) -> Error {
        let paths = targets.iter().filter_map(|target| target.path).map(quote_identifier).collect::<Vec<_>>();
        let (value, paths) = (describe(self.schema, ty), shorten(&paths.join(", ")));
        Error::new(format_args!("no field of the Avro {value} matches a column ({paths})"))
    }
}

fn together(mut readers: Vec<Steps>) -> Option<Steps> {
    if readers.len() > 1 { Some(Steps::of(Step::Together(readers))) } else { readers.pop() }
}

fn variant_number(column: &ColumnType, symbol: &str) -> Option<i16> {
    let ColumnType::Enum(kind) = column else { return None };
    kind.variants.iter().find(|(name, _)| name == symbol).map(|(_, number)| *number)
}

/// A type's kind, with the names of its fields. It goes no deeper than that.
fn describe(schema: &WriterSchema, ty: TypeId) -> String {
    match &schema[ty] {
        Type::Null => "null".into(),
        Type::Scalar(_) | Type::Enum(_) => "single value".into(),
        Type::Array(_) => "array".into(),
        Type::Map(_) => "map".into(),
        Type::Union(branches) => {
            let branches = branches.iter().take(MAX_DESCRIBED_BRANCHES).map(|branch| describe(schema, *branch));
            branches.collect::<Vec<_>>().join(" or ")
        }
        Type::Record(fields) => {
            let names = fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>();
            format!("record ({})", shorten(&names.join(", ")))
        }
    }
}
