use super::world::{World, run};
use crate::checkpoint;
use crate::log::action::{Metadata, Protocol};
use crate::log::files::{checkpoint_name, commit_name};
use crate::log::{Detail, Snapshot};
use crate::protocol::{check_readable, check_writable};
use segscan::error::{Result, code};
use segscan_store::{Span, When};
use serde_json::{Value, json};

const NOW: i64 = 1_800_000_000_000;

fn put_commit(world: &World, version: u64, actions: impl IntoIterator<Item = Value>) {
    let lines: Vec<_> = actions.into_iter().map(|action| action.to_string()).collect();
    world.put(&format!("_delta_log/{}", commit_name(version)), &lines.join("\n"));
}

fn add(path: &str) -> Value {
    let (values, tags) = (json!({ "day": path, "none": null }), json!({}));
    json!({ "add": { "path": path, "partitionValues": values, "size": 1, "modificationTime": 2,
        "dataChange": false, "stats": path, "tags": tags } })
}

fn remove(path: &str, time: i64) -> Value {
    json!({ "remove": { "path": path, "dataChange": false, "deletionTimestamp": time } })
}

fn load(world: &World, version: Option<u64>) -> Result<Snapshot> {
    run(Snapshot::load(&world.table(), version, Detail::Files))
}

/// Three versions, and a checkpoint of the second.
fn history(world: &World, more_files: u64) {
    let protocol = json!({ "minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["a", "b"] });
    let metadata = json!({ "id": "i", "name": "n", "format": { "provider": "parquet" }, "schemaString": "{}",
        "partitionColumns": ["day", "none"], "configuration": { "k": "v", "l": "" }, "createdTime": 5 });
    let head = [json!({ "protocol": protocol }), json!({ "metaData": metadata }), json!({ "cdc": {} })];
    let mut rng = fastrand::Rng::with_seed(1);
    let more = (0..more_files).map(|_| add(&format!("z{:x}", rng.u128(..))));
    put_commit(world, 0, head.into_iter().chain(["a", "a2", "b c", "d", "e"].map(add)).chain(more));
    let txn = json!({ "txn": { "appId": "app", "version": 7 } });
    put_commit(world, 1, [remove("b%20c", NOW), remove("d", 0), add("e"), remove("e", NOW), txn]);
    put_commit(world, 2, [add("f"), remove("a2", NOW)]);
    run(checkpoint::write(&load(world, Some(1)).unwrap(), NOW)).unwrap();
}

fn delete(world: &World, name: &str) {
    run(world.table().delete(&format!("_delta_log/{name}"))).unwrap();
}

#[test]
fn a_checkpoint_holds_what_its_commits_did() {
    let world = World::new(1);
    history(&world, 10_000);
    let read = load(&world, None).unwrap();
    let (committer, link) = world.writer(false);
    let head = run(Snapshot::load(&committer.table, None, Detail::NoFiles)).unwrap();
    let size = run(read.log.require(&checkpoint_name(1), Span::All)).unwrap().size as usize;
    assert!(link.bytes_read.get() < size / 3, "an append reads no file's row");
    let head = run(head.with_files()).unwrap();
    assert!(head.files == read.files && head.tombstones == read.tombstones);

    delete(&world, &checkpoint_name(1));
    let replayed = load(&world, None).unwrap();
    assert_eq!((read.checkpoint, head.checkpoint, replayed.checkpoint), (Some(1), Some(1), None));
    assert_eq!(replayed.files.keys().take(3).collect::<Vec<_>>(), ["a", "e", "f"]);
    assert!(read.files == replayed.files);
    assert_eq!(read.tombstones.keys().collect::<Vec<_>>(), ["a2", "b c"], "the old one has expired");
    for other in [&read, &head] {
        assert_eq!((other.head().unwrap(), &other.txns), (replayed.head().unwrap(), &replayed.txns));
    }
}

#[test]
fn a_missing_version_is_an_error_and_never_a_shorter_table() {
    let world = World::new(1);
    history(&world, 0);
    let code_of = |version| load(&world, version).err().map(|error| error.code);
    delete(&world, &commit_name(0));
    world.put("_delta_log/_last_checkpoint", "{");
    world.put("_delta_log/00000000000000000002.checkpoint.0000000001.0000000002.parquet", "one of two parts");
    assert_eq!(world.files(), ["a", "e", "f"]);
    assert_eq!([Some(0), Some(3)].map(code_of), [code::NOT_FOUND; 2].map(|code| Some(code.into())));
    put_commit(&world, 4, [add("g")]);
    assert_eq!(code_of(None).unwrap(), code::CORRUPT);
    world.put(&format!("_delta_log/{}", commit_name(3)), r#"{"add":{"path":"#);
    assert_eq!(code_of(None).unwrap(), code::CORRUPT);
    delete(&world, &checkpoint_name(1));
    world.put("_delta_log/00000000000000000001.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json", "{}");
    assert!(load(&world, None).is_err_and(|error| error.message.contains("v2Checkpoint")));
}

#[test]
fn a_damaged_checkpoint_causes_no_panic() {
    let world = World::new(1);
    history(&world, 20);
    let key = format!("_delta_log/{}", checkpoint_name(1));
    let whole = run(world.table().require(&key, Span::All)).unwrap().bytes;
    let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        bytes[rng.usize(..whole.len())] = rng.u8(..);
        run(world.table().put(&key, &bytes, When::Always)).unwrap();
        refused += usize::from(load(&world, None).is_err_and(|error| error.code == code::CORRUPT));
    }
    assert!(refused > 500, "{refused}");
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let column = |key: &str| {
        let inner = json!({ "fields": [{ "name": "c", "type": "long", "metadata": { key: "x" } }] });
        json!({ "schemaString": json!({ "fields": [{ "type": { "elementType": inner } }] }).to_string() })
    };
    let cases = [
        (json!({ "writerFeatures": ["appendOnly", "invariants", "changeDataFeed"] }), None, true),
        (json!({ "readerFeatures": ["deletionVectors"] }), Some("deletionVectors"), false),
        (json!({ "minReaderVersion": 4 }), Some("minReaderVersion 4"), false),
        (json!({ "configuration": { "delta.columnMapping.mode": "name" } }), Some("columnMapping"), false),
        (json!({ "writerFeatures": ["rowTracking"] }), Some("rowTracking"), true),
        (json!({ "minWriterVersion": 8 }), Some("minWriterVersion 8"), true),
        (
            json!({ "configuration": { "delta.constraints.positive": "n > 0" } }),
            Some("constraints.positive"),
            true,
        ),
        (json!({ "partitionColumns": ["day"] }), Some("partition columns (day)"), true),
        (column("delta.invariants"), Some("invariants (on the column \"c\")"), true),
        (column("delta.generationExpression"), Some("generatedColumns"), true),
        (column("delta.identity.start"), Some("identityColumns"), true),
    ];
    for (changes, name, is_readable) in cases {
        let mut both = json!({ "minReaderVersion": 3, "minWriterVersion": 7, "id": "", "schemaString": "{}",
            "format": { "provider": "parquet" } });
        both.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let protocol: Protocol = serde_json::from_value(both.clone()).unwrap();
        let metadata: Metadata = serde_json::from_value(both).unwrap();
        assert_eq!(check_readable("t", &protocol, &metadata).is_ok(), is_readable, "{changes}");
        match (check_writable("t", &protocol, &metadata), name) {
            (Err(error), Some(name)) => assert!(error.message.contains(name), "{error:?}"),
            (outcome, name) => assert!(outcome.is_ok() && name.is_none(), "{changes}"),
        }
    }
}
