//! What all quantile functions share: their levels, and their singular and plural forms.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use rollhouse_formats::ColumnType;

use crate::error::{Error, Result};
use crate::function::{Call, Definition, Kernel};
use crate::items::{array_type, arrays, offsets_of};

type Build = fn(&Call<'_>) -> Result<Arc<dyn Kernel>>;

pub(super) const fn singular(name: &'static str, median: &'static [&'static str], build: Build) -> Definition {
    Definition { aliases: median, takes_parameters: true, ..Definition::new(name, build) }
}

pub(super) const fn plural(name: &'static str, singular: &'static str, build: Build) -> Definition {
    Definition { shares_states_of: Some(singular), takes_parameters: true, ..Definition::new(name, build) }
}

pub(super) struct Levels {
    pub levels: Vec<f64>,
    pub as_array: bool,
    /// The type of the result at one level.
    pub value: ColumnType,
}

impl Levels {
    pub fn new(call: &Call<'_>, value: ColumnType) -> Result<Self> {
        let name = call.name;
        let as_array = name.starts_with("quantiles");
        let levels = match (call.parameters, as_array) {
            ([], false) => vec![0.5],
            ([], true) => return Err(Error::new(format!("{name} needs levels, as in {name}(0.5, 0.9)(x)"))),
            ([_, _, ..], false) => {
                let plural = name.replacen("quantile", "quantiles", 1);
                return Err(Error::new(format!("{name} takes one level; use {plural} for several")));
            }
            (levels, _) => levels.to_vec(),
        };
        match levels.iter().find(|level| !(0.0..=1.0).contains(*level)) {
            Some(level) => Err(Error::new(format!("a level of {name} must be from 0 to 1, not {level}"))),
            None => Ok(Self { levels, as_array, value }),
        }
    }

    pub fn result_type(&self) -> ColumnType {
        if self.as_array { array_type(&self.value) } else { self.value.clone() }
    }

    /// `values` holds every level of the first group, then of the second, and so on.
    pub fn results(&self, values: ArrayRef) -> Result<ArrayRef> {
        if !self.as_array {
            return Ok(values);
        }
        let lengths = std::iter::repeat_n(self.levels.len(), values.len() / self.levels.len());
        arrays(&self.value, offsets_of(lengths)?, values)
    }
}
