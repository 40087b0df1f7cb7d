//! Instants to and from the time on the clocks of a zone. Both are in seconds from 1970-01-01 00:00:00.

use chrono::{DateTime, Offset, TimeZone};
use rollhouse_formats::Tz;

use super::calendar::{DAY_SECONDS, DayCache};

pub(crate) struct WallClock {
    zone: Tz,
    /// `None` for UTC.
    days: Option<DayCache<DayOffsets>>,
}

/// No zone has changed its clocks twice in one day.
#[derive(Clone, Copy)]
struct DayOffsets {
    change_at: i64,
    before: i32,
    after: i32,
}

impl WallClock {
    pub fn new(zone: Tz) -> Self {
        Self { zone, days: (zone != Tz::UTC).then(DayCache::new) }
    }

    /// Seconds ahead of UTC.
    #[inline]
    pub fn offset(&mut self, instant: i64) -> i64 {
        let Some(days) = &mut self.days else { return 0 };
        let offsets = days.get(instant.div_euclid(DAY_SECONDS), |day| DayOffsets::look_up(self.zone, day));
        if instant < offsets.change_at { offsets.before } else { offsets.after }.into()
    }

    #[inline]
    pub fn local(&mut self, instant: i64) -> i64 {
        instant.wrapping_add(self.offset(instant))
    }

    /// Whether the clocks are changed within a day of `instant`.
    pub fn changes_near(&mut self, instant: i64) -> bool {
        let (before, after) = self.offsets_around(instant);
        before != after
    }

    /// The first instant at which clocks show `local`. A skipped time moves back by the gap, as in ClickHouse.
    pub fn instant(&mut self, local: i64) -> i64 {
        let (before, after) = self.offsets_around(local);
        let early = local.saturating_sub(before);
        if self.offset(early) == before { early } else { local.saturating_sub(after) }
    }

    /// The first instant at which clocks show `local` or later: the start of a period that begins then.
    pub fn start(&mut self, local: i64) -> i64 {
        let instant = self.instant(local);
        if self.local(instant) == local {
            return instant;
        }
        let (before, _) = self.offsets_around(local);
        first_change(self.zone, instant, local.saturating_sub(before))
    }

    pub fn start_of_day(&mut self, day: i64) -> i64 {
        self.start(day.saturating_mul(DAY_SECONDS))
    }

    fn offsets_around(&mut self, time: i64) -> (i64, i64) {
        (self.offset(time.saturating_sub(DAY_SECONDS)), self.offset(time.saturating_add(DAY_SECONDS)))
    }
}

impl DayOffsets {
    #[cold]
    fn look_up(zone: Tz, day: i64) -> Self {
        let start = day.saturating_mul(DAY_SECONDS);
        let end = start.saturating_add(DAY_SECONDS);
        let (before, after) = (offset_at(zone, start), offset_at(zone, end));
        Self { change_at: if before == after { end } else { first_change(zone, start, end) }, before, after }
    }
}

fn offset_at(zone: Tz, instant: i64) -> i32 {
    let time = DateTime::from_timestamp(instant, 0).unwrap_or_default();
    zone.offset_from_utc_datetime(&time.naive_utc()).fix().local_minus_utc()
}

/// The first instant up to `changed` whose offset is not that of `unchanged`.
fn first_change(zone: Tz, mut unchanged: i64, mut changed: i64) -> i64 {
    let offset = offset_at(zone, unchanged);
    while changed - unchanged > 1 {
        let middle = unchanged.midpoint(changed);
        if offset_at(zone, middle) == offset { unchanged = middle } else { changed = middle }
    }
    changed
}
