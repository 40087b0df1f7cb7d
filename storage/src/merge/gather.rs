//! Copies chosen rows of several arrays into one, a run at a time where runs are long.

use std::cell::OnceCell;
use std::ops::Range;

use arrow::array::{Array, ArrayRef, UInt32Array};
use arrow::compute::{concat, interleave, take};
use arrow::datatypes::DataType;

use crate::Result;

/// With runs shorter than this on average, copying row by row is quicker.
const LONG_RUN_ROWS: usize = 48;

pub(super) struct Gather {
    /// Where each source starts when they are laid end to end.
    starts: Vec<usize>,
    /// Rows of the sources laid end to end.
    picks: UInt32Array,
    /// Each a source and some of its rows.
    long_runs: Option<Vec<(usize, Range<usize>)>>,
    /// Each a source and one of its rows.
    located: OnceCell<Vec<(usize, usize)>>,
}

impl Gather {
    pub fn new(lengths: &[usize], picks: UInt32Array) -> Self {
        let starts = lengths.iter().scan(0, |end, length| Some(std::mem::replace(end, *end + length))).collect();
        let mut gather = Self { starts, picks, long_runs: None, located: OnceCell::new() };
        gather.long_runs = gather.find_long_runs(lengths);
        gather
    }

    pub fn apply(&self, sources: &[ArrayRef]) -> Result<ArrayRef> {
        // Joining slices of dictionaries would join the dictionaries once for each run.
        let is_dictionary = matches!(sources[0].data_type(), DataType::Dictionary(..));
        if let Some(runs) = self.long_runs.as_ref().filter(|runs| !is_dictionary || runs.len() == 1) {
            let slices: Vec<_> =
                runs.iter().map(|(source, rows)| sources[*source].slice(rows.start, rows.len())).collect();
            return Ok(concat(&borrowed(&slices))?);
        }
        if let [source] = sources {
            return Ok(take(source, &self.picks, None)?);
        }
        let locate_all = || self.picks.values().iter().map(|&pick| self.locate(pick as usize)).collect();
        Ok(interleave(&borrowed(sources), self.located.get_or_init(locate_all))?)
    }

    fn locate(&self, pick: usize) -> (usize, usize) {
        let source = self.starts.partition_point(|&start| start <= pick) - 1;
        (source, pick - self.starts[source])
    }

    fn find_long_runs(&self, lengths: &[usize]) -> Option<Vec<(usize, Range<usize>)>> {
        let most_runs = self.picks.len().div_ceil(LONG_RUN_ROWS);
        let mut runs = Vec::new();
        for consecutive in self.picks.values().chunk_by(|left, right| left + 1 == *right) {
            let mut picks = consecutive[0] as usize..consecutive[0] as usize + consecutive.len();
            while !picks.is_empty() {
                let (source, row) = self.locate(picks.start);
                let length = picks.len().min(lengths[source] - row);
                runs.push((source, row..row + length));
                picks.start += length;
            }
            if runs.len() > most_runs {
                return None;
            }
        }
        (!runs.is_empty()).then_some(runs)
    }
}

fn borrowed(arrays: &[ArrayRef]) -> Vec<&dyn Array> {
    arrays.iter().map(AsRef::as_ref).collect()
}
