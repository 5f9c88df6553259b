//! A join's key templates.

use miniserde::json;
use segscan::item::{Discard, Items};
use segscan::join::{KeyPart, Keys, Piece, fill, parse_template};

const PARENT: &str = r#"{"Item":{"a":{"S":"\""},"m":{"M":{"b":{"B":"AA=="}}},"l":{"L":[{"N":"3"},{"M":{"n":{"N":"1"}}}]},"x.y":{"S":""}}}"#;

pub fn template(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let pieces = match parse_template(&text) {
        Ok(pieces) => pieces,
        Err(place) => return assert!((1..=text.chars().count()).contains(&place)),
    };
    let again =
        parse_template(&pieces.iter().map(spell).collect::<String>()).expect("its spelling is read back");
    assert_eq!(json::to_string(&again), json::to_string(&pieces));

    let roots: Vec<_> = pieces.iter().filter_map(|piece| piece.path.first().cloned()).collect();
    let parent = Items::parse_lines(PARENT.into(), &mut Discard).unwrap().pick(0, &roots);
    let keys = match fill(&[KeyPart { attribute: "pk".into(), name: "pk".into(), pieces }], &parent) {
        Ok(Keys::One(key)) => vec![key],
        Ok(Keys::Many(keys)) => keys.into_iter().flatten().collect(),
        Err(_) => Vec::new(),
    };
    for key in keys {
        let line = format!("{{\"Item\":{{{key}}}}}");
        Items::parse_lines(line.into(), &mut Discard).expect("a key is an item in DynamoDB JSON");
    }
}

fn spell(piece: &Piece) -> String {
    let steps = || piece.path.iter().map(|step| format!("[{}]", json::to_string(step))).collect::<String>();
    match &piece.constant {
        Some([_, text]) => text.replace('{', "{{").replace('}', "}}"),
        None => format!("{{{}}}", steps()),
    }
}
