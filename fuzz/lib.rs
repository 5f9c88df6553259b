//! Each target gives any bytes to a parser, and uses what it accepts. It panics only if segscan is at fault.

mod files;
mod host;
mod records;
mod replies;
#[path = "../tests/core/response.rs"]
mod response;
mod templates;

pub fn target(name: &str) -> fn(&[u8]) {
    match name {
        "page" => replies::page,
        "cursor" => replies::cursor,
        "template" => templates::template,
        "lines" => files::lines,
        "backup" => files::backup,
        "changes" => files::changes,
        "delta" => files::delta,
        "lance" => files::lance,
        "parquet" => files::parquet,
        "group" => records::group,
        "shard" => records::shard,
        _ => panic!("There is no target {name:?}"),
    }
}

#[test]
fn inputs_that_once_failed_pass() {
    let finds: Vec<_> = std::fs::read_dir("fixtures").unwrap().map(|entry| entry.unwrap()).collect();
    assert!(!finds.is_empty());
    for find in finds {
        let name = find.file_name().into_string().unwrap();
        println!("{name}");
        target(name.split('-').next().unwrap())(&std::fs::read(find.path()).unwrap());
    }
}
