//! Each row gets a `user`, which gets its `team`, and queries for `events`, each of which gets a `team` too.

use crate::bill::{Bill, billed};
use crate::resume::{read_in_slices, with_faults};
use crate::table::{Table, key_of};
use crate::world::{Answer, World, settings};
use fastrand::Rng;
use segscan::host::Host;
use segscan::join::{JoinSettings, KeyPart, Piece, Spec};
use segscan::scan::{Format, Input, Settings, StopAfter};
use serde_json::{Value, json};
use std::rc::Rc;

fn number(value: u64) -> Value {
    json!({ "N": value.to_string() })
}

/// Every fifth is missing.
fn user(key: u64) -> Option<Value> {
    (key % 5 != 4).then(|| json!({ "pk": number(key), "next": number(key * 7 % 11) }))
}

fn events(key: u64) -> Vec<Value> {
    (0..key % 4).map(|at| json!({ "pk": number(at), "next": number(key + at) })).collect()
}

fn expected(key: u64) -> Value {
    let or_null = |item: Option<Value>| item.map_or(json!({ "NULL": true }), |item| json!({ "M": item }));
    let with_team = |mut item: Value| {
        item["team"] = or_null(user(item["next"]["N"].as_str().unwrap().parse().unwrap()));
        item
    };
    let events: Vec<_> = events(key).into_iter().map(|event| or_null(Some(with_team(event)))).collect();
    json!({ "pk": number(key), "group": number(key % 2), "user": or_null(user(key).map(with_team)), "events": { "L": events } })
}

/// Batches come back shuffled, and with `unprocessed` in part. Queries come two items a page.
fn serve(table: &Table, request: &Value, rng: &mut Rng, unprocessed: bool) -> Value {
    if let Some(keys) = request["RequestItems"]["Users"]["Keys"].as_array() {
        let mut keys = keys.clone();
        let distinct: std::collections::HashSet<_> = keys.iter().map(key_of).collect();
        assert!(distinct.len() == keys.len() && (1..=100).contains(&keys.len()));
        rng.shuffle(&mut keys);
        let left = keys.split_off(if unprocessed && rng.u8(..4) == 0 {
            rng.usize(..keys.len())
        } else {
            keys.len()
        });
        let found: Vec<_> = keys.iter().filter_map(|key| user(key_of(key))).collect();
        let capacity = json!([{ "CapacityUnits": keys.len() as f64 / 2.0 }]);
        json!({ "Responses": { "Users": found }, "UnprocessedKeys": { "Users": { "Keys": left } }, "ConsumedCapacity": capacity })
    } else if let Some(key) = request["ExpressionAttributeValues"][":pk"]["N"].as_str() {
        let from = if request["ExclusiveStartKey"].is_null() {
            0
        } else {
            key_of(&request["ExclusiveStartKey"]) + 1
        };
        let limit = request["Limit"].as_u64().unwrap_or(2).min(2) as usize;
        let page: Vec<_> = events(key.parse().unwrap()).into_iter().skip(from as usize).take(limit).collect();
        let last_key = page.get(limit - 1).map(|last| json!({ "pk": last["pk"] }));
        json!({ "Items": page, "LastEvaluatedKey": last_key, "ConsumedCapacity": { "CapacityUnits": 0.5 } })
    } else {
        table.scan(request)
    }
}

/// The first `count` of the four joins.
fn joined(count: usize) -> Settings {
    let spec = |name: &str, parent: Option<usize>| {
        let is_query = name == "events";
        let pieces =
            vec![Piece { constant: None, path: vec![if parent.is_some() { "next" } else { "pk" }.into()] }];
        Spec {
            name: name.into(),
            label: name.into(),
            parent,
            input: Input {
                table: "Users".into(),
                key_condition: is_query.then(|| "pk = :pk".into()),
                ..Input::default()
            },
            key: vec![KeyPart {
                attribute: "pk".into(),
                name: if is_query { ":pk" } else { "pk" }.into(),
                pieces,
            }],
            ..Spec::default()
        }
    };
    let joins = [spec("user", None), spec("team", Some(0)), spec("events", None), spec("team", Some(2))];
    let joins = joins.into_iter().take(count).collect();
    Settings {
        join: Some(JoinSettings { joins, concurrency: 16, cache_bytes: 16 << 20, max_bytes: 16 << 20 }),
        ..settings()
    }
}

fn steady_world(rows: u64) -> (Rc<World>, Rc<Bill>) {
    let (table, mut rng) = (Table::new(rows, |_| 200), Rng::with_seed(1));
    billed(move |request| serve(&table, request, &mut rng, false))
}

#[test]
fn tiny_budgets_and_faults_neither_deadlock_nor_change_a_row() {
    for seed in 0..300 {
        println!("seed {seed}");
        let rng = &mut Rng::with_seed(seed);
        let rows = rng.u64(..40);
        let (table, mut faults) = (Table::new(rows, |_| 100_000), rng.fork());
        let world = World::new(seed, move |request, _| {
            with_faults(serve(&table, request, &mut faults, true), &mut faults)
        });
        let (concurrency, cache_bytes) = (rng.u64(1..5), rng.choice([0, 4000, 1 << 20]).unwrap());
        let base = || {
            let mut settings = Settings { segments: Some(3), ..joined(4) };
            let join = settings.join.as_mut().unwrap();
            (join.concurrency, join.cache_bytes) = (concurrency, cache_bytes);
            settings
        };
        let mut items = if seed % 2 == 0 {
            read_in_slices(&world, rng, base, |_| {})
        } else {
            let max_buffer_bytes = rng.choice([1, 5000, 50_000, 32 << 20]).unwrap();
            world.read_slowly(Settings { max_buffer_bytes, ..base() }, Format::Typed, rng.f64() * 50.0).items
        };
        items.sort_by_key(key_of);
        assert_eq!(items, (0..rows).map(expected).collect::<Vec<_>>());
    }
}

#[test]
fn a_request_budget_goes_to_the_oldest_row() {
    // A page, a batch of users and a batch of teams.
    let stop_after = StopAfter { requests: Some(3), ..StopAfter::default() };
    let run = steady_world(80_000).0.read(Settings { stop_after, ..joined(2) });
    assert_eq!((run.outcome.is_ok(), run.items.len()), (true, 100));
}

#[test]
fn the_first_row_takes_one_round_trip_a_level_however_large_the_page() {
    let (world, _) = steady_world(80_000);
    let run = world
        .read(Settings { stop_after: StopAfter { ms: Some(95.0), ..StopAfter::default() }, ..joined(2) });
    assert!(run.items.len() >= 100, "three replies take at most 90 ms");
}

#[test]
fn the_rate_covers_joined_reads() {
    for (rate, rows, joins) in [(5.0, 1000, 2), (50.0, 3000, 4), (300.0, 6000, 4), (5000.0, 150_000, 2)] {
        let (world, bill) = steady_world(rows);
        let run = world.read_slowly(
            Settings { read_units_per_second: Some(rate), ..joined(joins) },
            Format::Checksum,
            0.0,
        );
        bill.assert_rate(rate, 0.0, "joins");
        assert!(run.stats.done && run.stats.totals.read_units == bill.units(|_| true));
    }
}

#[test]
fn a_join_keeps_to_its_own_rate() {
    let (world, bill) = steady_world(5000);
    let mut settings = joined(1);
    settings.join.as_mut().unwrap().joins[0].units_per_second = Some(40.0);
    assert_eq!(world.read(settings).items.len(), 5000);
    let spent = bill.units(|charge| charge.is_join);
    assert!((spent / world.now() * 1000.0 / 40.0 - 1.0).abs() < 0.05, "{spent} units in {} ms", world.now());
}

#[test]
fn keys_that_are_never_processed_fail_after_throttle_ms() {
    let table = Table::new(10, |_| 100);
    let world = World::new(1, move |request, _| match &request["RequestItems"] {
        Value::Null => table.scan(request).into(),
        asked => Answer::from(json!({ "Responses": {}, "UnprocessedKeys": asked })),
    });
    let error = world.read(joined(1)).outcome.unwrap_err();
    assert_eq!(error.code, "ProvisionedThroughputExceededException");
    assert!((300_000.0..305_000.0).contains(&world.now()) && world.sent.borrow().len() < 300);
}
