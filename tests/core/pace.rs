use crate::bill::billed;
use crate::table::{ItemBytes, Table};
use crate::world::{World, settings};
use segscan::host::Host;
use segscan::scan::{Format, Settings, StopAfter};
use serde_json::{Value, json};
use std::{cell::RefCell, rc::Rc};

fn limited(rate: f64, segments: u32) -> Settings {
    Settings { read_units_per_second: Some(rate), segments: Some(segments), ..settings() }
}

fn count(world: &Rc<World>, settings: Settings) -> crate::world::Run {
    let run = world.read_slowly(settings, Format::Count, 0.0);
    run.outcome.as_ref().unwrap();
    run
}

#[test]
fn holds_the_rate_from_5_to_40_000() {
    let sizes: [(&str, ItemBytes, u64); 4] = [
        ("small", |_| 200, 200),
        ("medium", |_| 8000, 8000),
        ("mixed", |key| 500 + key.wrapping_mul(2_654_435_761) % 7001, 4000),
        ("large", |_| 390_000, 390_000),
    ];
    for rate in [5.0, 50.0, 700.0, 5000.0, 40_000.0] {
        for (name, size, mean) in sizes {
            let seconds = if rate < 100.0 { 300.0 } else { 20.0 };
            let items = (rate * seconds * 8192.0) as u64 / mean;
            if items > 2_000_000 {
                continue;
            }
            let table = Table::new(items, size);
            let (world, bill) = billed(move |request| table.scan(request));
            assert_eq!(count(&world, limited(rate, 16)).stats.totals.items, items);
            bill.assert_rate(rate, mean as f64 / 8192.0 + 1.0, name);
        }
    }
}

#[test]
fn starts_with_one_small_request() {
    let (table, limits) = (Table::new(5000, |_| 1000), Rc::new(RefCell::new(Vec::new())));
    let seen = limits.clone();
    let (world, _) = billed(move |request| {
        seen.borrow_mut().push(request["Limit"].as_u64());
        table.scan(request)
    });
    count(&world, limited(50.0, 32));
    assert_eq!(limits.borrow()[0], Some(1));
    assert!(world.sent.borrow()[1] >= 10.0, "the second request waits for the first reply");
    assert!(limits.borrow().iter().any(|&limit| limit > Some(80)), "pages grow to what the rate affords");
}

#[test]
fn empty_pages_that_cost_much_are_paced_with_or_without_the_capacity_field() {
    for capacity in [json!({ "CapacityUnits": 128 }), Value::Null] {
        let estimated = capacity.is_null();
        let (world, bill) = billed(move |request| {
            let after =
                request["ExclusiveStartKey"]["pk"]["N"].as_str().map(|key| key.parse::<u64>().unwrap());
            let key = after.map_or(request["Segment"].as_u64().unwrap() * 10, |key| key + 1);
            let last_key = (key % 10 < 9).then(|| json!({ "pk": { "N": key.to_string() } }));
            json!({ "Items": [], "ScannedCount": 1024, "LastEvaluatedKey": last_key, "ConsumedCapacity": capacity })
        });
        let run = world.read(limited(50.0, 32));
        assert!(run.stats.done && run.stats.totals.read_units_estimated == estimated);
        bill.assert_rate(50.0, 128.0, "empty pages");
    }
}

#[test]
fn a_long_segment_gets_the_whole_rate_even_on_a_slow_network() {
    for (rate, latency) in [(1000.0, 20.0), (50.0, 400.0)] {
        let segment_of = |key: u64, total| if key.is_multiple_of(10) { key / 10 % total } else { 3 };
        let table = Table { segment_of, ..Table::new(rate as u64 * 200, |_| 4096) };
        let (world, bill) = billed(move |request| table.scan(request));
        world.latency_ms.set(latency);
        count(&world, limited(rate, 16));
        bill.assert_rate(rate, 0.0, "skewed");
    }
}

#[test]
fn slices_get_no_fresh_burst() {
    let budgets = [
        StopAfter { requests: Some(1), ..StopAfter::default() },
        StopAfter { ms: Some(700.0), ..StopAfter::default() },
        StopAfter { read_units: Some(30.0), ..StopAfter::default() },
    ];
    for stop_after in budgets {
        let table = Table::new(40_000, |_| 1000);
        let (world, bill) = billed(move |request| table.scan(request));
        let mut cursor = None;
        while let Some(next) = count(&world, Settings { cursor, stop_after, ..limited(50.0, 8) }).cursor {
            cursor = Some(next);
        }
        bill.assert_rate(50.0, 0.0, "slices");
    }
}

#[test]
fn a_slow_consumer_saves_up_no_burst() {
    let table = Table::new(2000, |_| 4096);
    let (world, bill) = billed(move |request| table.scan(request));
    world.read_slowly(limited(20.0, 16), Format::Count, 60_000.0).outcome.unwrap();
    for start in bill.charges.borrow().iter().map(|charge| charge.ms) {
        let second = bill.units(|charge| (start..start + 1000.0).contains(&charge.ms));
        assert!(second <= 20.0 * 3.0, "{second} units in the second from {start}");
    }
}

#[test]
fn a_spending_cap_is_kept_to_within_the_rounding_of_a_page() {
    for cap in [1.0, 10.0, 300.0, 2000.0] {
        let table = Table::new(100_000, |_| 1000);
        let (world, bill) = billed(move |request| table.scan(request));
        let stop_after = StopAfter { read_units: Some(cap), ..StopAfter::default() };
        let run = count(&world, Settings { stop_after, ..settings() });
        let spent = bill.units(|_| true);
        assert!(run.cursor.is_some() && spent >= cap && spent <= cap * 1.02 + 1.0, "{spent} of {cap}");
        assert!(world.now() < 2000.0, "a cap is no rate");
    }
}
