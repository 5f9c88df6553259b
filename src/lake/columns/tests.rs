//! What only Delta and Lance ask of the columns. tests/lake/parquet has the rest.

use crate::*;
use serde_json::{Value, json};

fn lines(items: &[Value]) -> Vec<u8> {
    items.iter().flat_map(|item| format!("{}\n", json!({ "Item": item })).into_bytes()).collect()
}

fn schema_for(
    items: &[Value],
    format: Format,
    options: Value,
    existing: &[Field],
) -> segscan::error::Result<Schema> {
    let mut sample = Sample::default();
    sample.add(&lines(items))?;
    sample.schema(format, &serde_json::from_value(options).unwrap(), existing)
}

fn shred(schema: &Schema, items: &[Value]) -> segscan::error::Result<Batch> {
    let mut shredder = Shredder::new(schema);
    shredder.push(&lines(items))?;
    shredder.take()
}

fn restore(schema: &Schema, batch: &Batch) -> Vec<Value> {
    let mut out = Vec::new();
    write_lines(schema, batch, 0..batch.rows, &mut out).unwrap();
    let lines = serde_json::Deserializer::from_slice(&out).into_iter::<Value>();
    lines.map(|line| line.unwrap()["Item"].take()).collect()
}

fn random_value(random: &mut fastrand::Rng, depth: usize) -> Value {
    match random.usize(if depth == 0 { 4 } else { 0 }..10) {
        0..=2 => json!({ "M": random_map(random, depth - 1) }),
        3 => {
            json!({ "L": (0..random.usize(..3)).map(|_| random_value(random, depth - 1)).collect::<Vec<_>>() })
        }
        4 | 5 => json!({ "NULL": true }),
        6 => json!({ "SS": ["a"] }),
        _ => json!({ "N": random.u8(..).to_string() }),
    }
}

fn random_map(random: &mut fastrand::Rng, depth: usize) -> Value {
    let names = if random.usize(..4) == 0 { ["1", "2", "3"] } else { ["a.b", "A b", "a b"] };
    let names: Vec<_> = names.into_iter().filter(|_| random.bool()).collect();
    names.into_iter().map(|name| (name, random_value(random, depth))).collect()
}

/// Leaves what Lance 2.0 stores: no marks, maps, sets or null structs.
fn flatten(field: &mut Field, column: &mut Column) {
    (field.renamed_from, field.holds_null, field.is_extra) = (None, false, false);
    if let Type::Map(item) | Type::Set(item) = &field.kind {
        field.kind = Type::List(item.clone());
    }
    let columns = match &mut column.values {
        Values::Struct(columns) => {
            column.valid.fill(true);
            &mut columns[..]
        }
        Values::List { items, .. } => std::slice::from_mut(&mut **items),
        _ => &mut [],
    };
    field.kind.children_mut().iter_mut().zip(columns).for_each(|(field, column)| flatten(field, column));
}

#[test]
fn items_survive_a_format_without_maps_and_null_structs() {
    for seed in 0..500 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let items: Vec<_> = (0..20).map(|_| random_map(random, 3)).collect();
        let written = schema_for(&items[..4], Format::Lance, json!({}), &[]).unwrap();
        let mut batch = shred(&written, &items).unwrap();
        let mut read: Schema = serde_json::from_str(&json!(written).to_string()).unwrap();
        for (field, column) in read.fields.iter_mut().zip(&mut batch.columns) {
            let marks = field.marks();
            flatten(field, column);
            marks.inspect(|marks| field.apply_marks(marks).unwrap());
        }
        assert_eq!(read, written, "seed {seed}");
        assert_eq!(restore(&read, &batch), items, "seed {seed}");
        assert_eq!(restore(&read, &batch.take(&[7, 2, 7])), [7, 2, 7].map(|row| items[row].clone()));
    }
}

#[test]
fn only_vectors_round() {
    let vector = |numbers: &[&str]| json!({ "v": { "L": numbers.iter().map(|n| json!({ "N": n })).collect::<Vec<_>>() } });
    let huge = format!("1{}", "0".repeat(40));
    let mut items = [
        vector(&["0.123456789", "1"]),
        json!({}),
        vector(&["1"]),
        vector(&[&huge, "1"]),
        vector(&["2", "3"]),
    ];
    let schema = schema_for(&items, Format::Lance, json!({ "vectors": { "v": null } }), &[]).unwrap();
    assert_eq!(schema.fields[0].kind, Type::Vector(2));
    let batch = shred(&schema, &items).unwrap();
    assert_eq!(batch.columns[0].valid, [true, false, false, false, true]);
    items[0] = vector(&["0.12345679", "1"]);
    assert_eq!(restore(&schema, &batch), items);
    assert!(schema_for(&items, Format::Lance, json!({ "vectors": { "w": null } }), &[]).is_err());
}

#[test]
fn an_append_keeps_the_columns_of_others_and_adds_its_own() {
    let existing = [Field::new("id", Type::INT32).with_nullable(false), Field::new("_extra", Type::Double)];
    let items =
        [json!({ "id": { "N": "1" }, "ID": { "S": "x" }, "a b": { "BOOL": true }, "_extra": { "S": "y" } })];
    let schema = schema_for(&items, Format::Delta, json!({}), &existing).unwrap();
    assert_eq!(schema.fields[..2], existing);
    let [upper, spaced, extra] = &schema.fields[2..] else { panic!("{schema:?}") };
    assert!(upper.name.starts_with("ID_") && spaced.name == "a_b" && extra.name.starts_with("_extra_"));
    assert_eq!(restore(&schema, &shred(&schema, &items).unwrap()), items);
    assert_eq!(schema_for(&items, Format::Delta, json!({}), &schema.fields).unwrap(), schema);

    for item in [json!({}), json!({ "id": { "N": "2147483648" } })] {
        assert!(shred(&schema, &[item]).unwrap_err().message.contains("\"id\" cannot be null"));
    }
    assert!(schema_for(&[], Format::Delta, json!({ "columns": [["id", "string"]] }), &existing).is_err());
}

#[test]
fn marks_of_the_first_version_are_read_and_later_ones_refused() {
    let mut field = Field::new("a_b", Type::list(Type::String));
    field.apply_marks(r#"{"version":1,"attribute":"a b","set":true}"#).unwrap();
    assert_eq!((field.attribute(), &field.kind), ("a b", &Type::set(Type::String)));
    assert_eq!(field.apply_marks(r#"{"version":2}"#).unwrap_err().code, "Unsupported");
}

#[test]
fn an_extra_column_that_others_have_spoilt_is_corrupt() {
    let schema = schema_for(&[], Format::Delta, json!({}), &[]).unwrap();
    for text in ["", "[]", r#"{"a":1}"#, "{}}\n{\"Item\":{}"] {
        let values = Values::Bytes { offsets: vec![0, text.len() as u32], data: text.into() };
        let batch = Batch { rows: 1, columns: vec![Column { valid: vec![true], values }] };
        assert_eq!(write_lines(&schema, &batch, 0..1, &mut Vec::new()).unwrap_err().code, "Corrupt");
    }
}
