//! Keeps the metrics of every test, by name and source. It is also the way to make a source panic.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use metrics::{Counter, CounterFn, Gauge, Histogram, Key, KeyName, Metadata, Recorder, SharedString, Unit};
use parking_lot::Mutex;

/// The source of this name panics when it first counts tombstones, which is just after a commit.
pub const PANICKING_SOURCE: &str = "panicking";

static VALUES: LazyLock<Mutex<HashMap<String, Arc<AtomicU64>>>> = LazyLock::new(Mutex::default);

pub fn install() {
    // Only the first test to get here succeeds.
    let _ = metrics::set_global_recorder(Values);
}

pub fn counter(name: &str, source: &str) -> u64 {
    VALUES.lock()[&format!("rollhouse_source_{name} {source}")].load(Ordering::SeqCst)
}

pub fn gauge(name: &str, source: &str) -> f64 {
    f64::from_bits(counter(name, source))
}

struct Values;

fn label(key: &Key) -> String {
    format!("{} {}", key.name(), key.labels().map(|label| label.value()).collect::<String>())
}

impl Recorder for Values {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        if label(key) == format!("rollhouse_source_tombstones_total {PANICKING_SOURCE}") {
            return Counter::from_arc(Arc::new(PanicsOnce::default()));
        }
        Counter::from_arc(VALUES.lock().entry(label(key)).or_default().clone())
    }

    fn register_gauge(&self, key: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::from_arc(VALUES.lock().entry(label(key)).or_default().clone())
    }

    fn register_histogram(&self, _: &Key, _: &Metadata<'_>) -> Histogram {
        Histogram::noop()
    }
}

#[derive(Default)]
struct PanicsOnce(AtomicBool);

impl CounterFn for PanicsOnce {
    fn increment(&self, _: u64) {
        assert!(self.0.swap(true, Ordering::SeqCst), "a planned panic");
    }

    fn absolute(&self, _: u64) {}
}
