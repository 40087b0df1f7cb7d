//! Column types.

use std::collections::HashSet;
use std::sync::Arc;

use rollhouse_formats::{AggregateSignature, ColumnType, EnumType, IntervalUnit, TupleField, Tz};

use super::lexer::Kind;
use super::parser::Parser;
use crate::ast::Literal;
use crate::{ErrorKind, Result, suggestion};

/// Types that take no arguments: ClickHouse's name first, then its SQL-standard aliases.
const SIMPLE_TYPES: [(&str, ColumnType); 18] = [
    ("Nothing", ColumnType::Nothing),
    ("Bool Boolean", ColumnType::Bool),
    ("UInt8", ColumnType::UInt8),
    ("UInt16", ColumnType::UInt16),
    ("UInt32", ColumnType::UInt32),
    ("UInt64", ColumnType::UInt64),
    ("Int8 TinyInt", ColumnType::Int8),
    ("Int16 SmallInt", ColumnType::Int16),
    ("Int32 Int Integer", ColumnType::Int32),
    ("Int64 BigInt", ColumnType::Int64),
    ("Float32 Float Real", ColumnType::Float32),
    ("Float64 Double", ColumnType::Float64),
    ("String Text Varchar Char", ColumnType::String),
    ("UUID", ColumnType::Uuid),
    ("IPv4", ColumnType::Ipv4),
    ("IPv6", ColumnType::Ipv6),
    ("Date", ColumnType::Date),
    ("Date32", ColumnType::Date32),
];
const OTHER_TYPES: &str = "Decimal FixedString Enum8 Enum16 DateTime DateTime64 Nullable LowCardinality Array Map Tuple \
    AggregateFunction SimpleAggregateFunction";
const UNSUPPORTED_TYPES: &str = "Int128 Int256 UInt128 UInt256 Decimal256 BFloat16 Time Time64 JSON Object Variant \
    Dynamic Nested Point Ring Polygon MultiPolygon";
const MAX_FIXED_STRING_BYTES: usize = 65_536;

impl Parser<'_> {
    pub(super) fn column_type(&mut self) -> Result<ColumnType> {
        self.nested(|parser| {
            let start = parser.token.start;
            if parser.token.kind != Kind::Word {
                return Err(parser.expected("a type"));
            }
            let name = parser.advance().text;
            let ty = parser.type_named(name).map_err(|error| error.at(start))?;
            forbidden_nesting(&ty).map_or(Ok(ty), |problem| Err(ErrorKind::Type.error(problem).at(start)))
        })
    }

    fn type_named(&mut self, name: &str) -> Result<ColumnType> {
        let is_among = |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name));
        if let Some((_, ty)) = SIMPLE_TYPES.iter().find(|(names, _)| is_among(names)) {
            if *ty == ColumnType::String && self.token.is("(") {
                self.parenthesized(Self::number)?; // ClickHouse takes VARCHAR(n) and sets no limit
            }
            return Ok(ty.clone());
        }
        if let Some(unit) = name.strip_prefix("Interval").and_then(IntervalUnit::from_name) {
            return Ok(ColumnType::Interval(unit));
        }
        let has_arguments = self.token.is("(") && !self.eat("( )");
        let inner = |parser: &mut Self| parser.parenthesized(Self::column_type).map(Box::new);
        match name.to_ascii_lowercase().as_str() {
            "nullable" => inner(self).map(ColumnType::Nullable),
            "lowcardinality" => inner(self).map(ColumnType::LowCardinality),
            "array" => inner(self).map(ColumnType::Array),
            "map" => self.parenthesized(|parser| {
                let key = parser.column_type()?;
                parser.expect(",")?;
                Ok(ColumnType::Map(Box::new(key), Box::new(parser.column_type()?)))
            }),
            "tuple" => self.parenthesized(|parser| parser.list(Self::tuple_field)).map(ColumnType::Tuple),
            "fixedstring" => self.parenthesized(|parser| {
                let lengths = format!("a length from 1 to {MAX_FIXED_STRING_BYTES}");
                parser
                    .integer(&lengths, |bytes| (1..=MAX_FIXED_STRING_BYTES).contains(bytes))
                    .map(ColumnType::FixedString)
            }),
            "decimal" | "numeric" if !has_arguments => Ok(ColumnType::Decimal { precision: 10, scale: 0 }),
            "decimal" | "numeric" => self.parenthesized(|parser| {
                let precision = parser.integer("a precision from 1 to 38", |digits| (1..=38).contains(digits))?;
                if parser.eat(",") { parser.scale(precision) } else { Ok(ColumnType::Decimal { precision, scale: 0 }) }
            }),
            "decimal32" => self.parenthesized(|parser| parser.scale(9)),
            "decimal64" => self.parenthesized(|parser| parser.scale(18)),
            "decimal128" => self.parenthesized(|parser| parser.scale(38)),
            "datetime" | "timestamp" if !has_arguments => Ok(ColumnType::DateTime(None)),
            "datetime" | "timestamp" if self.second().kind == Kind::String => {
                Ok(ColumnType::DateTime(Some(self.parenthesized(Self::zone)?)))
            }
            "datetime64" if !has_arguments => Ok(ColumnType::DateTime64 { precision: 3, zone: None }),
            "datetime64" | "datetime" | "timestamp" => self.parenthesized(|parser| {
                let precision = parser.integer("a precision from 0 to 9", |digits| *digits <= 9)?;
                Ok(ColumnType::DateTime64 { precision, zone: parser.clause(",", Self::zone)? })
            }),
            "enum" => self.enumeration(None),
            "enum8" => self.enumeration(Some(false)),
            "enum16" => self.enumeration(Some(true)),
            "aggregatefunction" => self.parenthesized(Self::aggregate_signature),
            "simpleaggregatefunction" => self.parenthesized(|parser| {
                let function = parser.name()?;
                parser.expect(",")?;
                Ok(ColumnType::SimpleAggregateFunction { function, value: Box::new(parser.column_type()?) })
            }),
            _ if is_among(UNSUPPORTED_TYPES) => {
                Err(ErrorKind::Unsupported.error(format!("the type {name} is not supported")))
            }
            _ => {
                let known = SIMPLE_TYPES.iter().filter_map(|(names, _)| names.split(' ').next());
                let hint = suggestion(name, known.chain(OTHER_TYPES.split(' ')));
                Err(ErrorKind::Type.error(format!("there is no type `{name}`{hint}")))
            }
        }
    }

    fn scale(&mut self, precision: u8) -> Result<ColumnType> {
        let scale = self.integer(&format!("a scale from 0 to {precision}"), |scale| *scale <= precision)?;
        Ok(ColumnType::Decimal { precision, scale })
    }

    fn zone(&mut self) -> Result<Tz> {
        let name = self.string()?;
        name.parse().map_err(|_| {
            let hint = suggestion(&name, chrono_tz::TZ_VARIANTS.iter().map(|zone| zone.name()));
            ErrorKind::Invalid.error(format!("there is no time zone '{name}'{hint}"))
        })
    }

    fn tuple_field(&mut self) -> Result<TupleField> {
        let name = (self.token.is_name() && self.second().kind == Kind::Word).then(|| self.name()).transpose()?;
        Ok(TupleField { name, ty: self.column_type()? })
    }

    fn enumeration(&mut self, wide: Option<bool>) -> Result<ColumnType> {
        let mut previous = 0_i16;
        self.expect("(")?;
        let mut variants = self.list_until(")", |parser| {
            let name = parser.string()?;
            let number = parser.clause("=", |parser| parser.integer("a number that fits Int16", |_| true))?;
            previous = number.unwrap_or(previous.saturating_add(1));
            Ok((name, previous))
        })?;
        variants.sort_by_key(|(_, number)| *number);
        let names: HashSet<_> = variants.iter().map(|(name, _)| name).collect();
        if variants.is_empty() || names.len() < variants.len() || variants.windows(2).any(|pair| pair[0].1 == pair[1].1)
        {
            return Err(ErrorKind::Type.error("an Enum needs at least one value, and no name or number twice"));
        }
        let needs_wide = variants.iter().any(|(_, number)| i8::try_from(*number).is_err());
        if needs_wide && wide == Some(false) {
            return Err(ErrorKind::Type.error("Enum8 holds numbers from -128 to 127; use Enum16"));
        }
        Ok(ColumnType::Enum(Arc::new(EnumType { wide: wide.unwrap_or(needs_wide), variants })))
    }

    fn aggregate_signature(&mut self) -> Result<ColumnType> {
        // ClickHouse prints the version of its own state format, which says nothing about ours.
        if self.token.kind == Kind::Number {
            self.advance();
            self.expect(",")?;
        }
        let function = self.name()?;
        let parameter = |parser: &mut Self| {
            Ok(match parser.number()? {
                Literal::UInt(value) => value as f64,
                Literal::Int(value) => value as f64,
                Literal::Float(value) if value.is_finite() => value,
                _ => return Err(parser.expected("a finite number")),
            })
        };
        let parameters = self.clause("(", |parser| parser.list_until(")", parameter))?.unwrap_or_default();
        let arguments = self.clause(",", |parser| parser.list(Self::column_type))?.unwrap_or_default();
        Ok(ColumnType::AggregateFunction(Arc::new(AggregateSignature { function, parameters, arguments })))
    }
}

fn forbidden_nesting(ty: &ColumnType) -> Option<String> {
    let is_scalar = |ty: &ColumnType| ty.nullable().is_nullable() && ty.plain() == ty;
    match ty {
        ColumnType::Nullable(inner) => match &**inner {
            ColumnType::LowCardinality(value) => {
                Some(format!("write LowCardinality(Nullable({value})) instead of {ty}"))
            }
            inner if inner.is_nullable() || !is_scalar(inner) => Some(format!("{inner} cannot be inside Nullable")),
            _ => None,
        },
        ColumnType::LowCardinality(inner) if !is_scalar(inner) => {
            Some(format!("{inner} cannot be inside LowCardinality"))
        }
        ColumnType::Map(key, _) if key.is_nullable() => Some(format!("a Map's key cannot be {key}")),
        ColumnType::Tuple(members) => {
            let names: HashSet<_> = members.iter().filter_map(|member| member.name.as_ref()).collect();
            let is_sound = names.is_empty() || names.len() == members.len();
            (!is_sound).then(|| "give each member of a Tuple a name of its own, or none a name".to_owned())
        }
        _ => None,
    }
}
