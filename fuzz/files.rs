//! Stored formats. An input is a folder, as `seeds.mjs` packs it: each file is a mark, its name, a line end and its
//! bytes.

use crate::host::Instant;
use futures::{executor::block_on, future::join};
use memchr::memmem;
use segscan::error::{Error, Result};
use segscan::item::Numbers;
use segscan::scan::{Format, StopAfter, Wanted};
use segscan_backup::manifest::{DYNAMODB_JSON, FILES, INCREMENTAL, SUMMARY, md5};
use segscan_backup::read::{self, Backup, Source};
use segscan_store::{Folder, MemoryStore, When};
use segscan_stored::{Changes, Files, Opening, Reader, Settings};
use serde_json::json;
use std::rc::Rc;

const MARK: &[u8] = b"\n==== ";
/// A few bytes may rightly stand for very many rows.
const MAX_ITEMS: u64 = 2000;

pub fn lines(bytes: &[u8]) {
    _ = segscan_columns::Sample::default().add(bytes);
    read_backup(file("items.json", bytes), None);
}

pub fn from_cursor(cursor: &str) {
    read_backup(file("items.json", b"{}\n{}\n"), Some(cursor.into()));
}

pub fn backup(bytes: &[u8]) {
    read_backup(unpack(bytes), None);
}

/// The one data file of an incremental export.
pub fn changes(bytes: &[u8]) {
    let count = bytes.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).count();
    let files = json!({ "itemCount": count, "md5Checksum": md5(bytes), "dataFileS3Key": "changes.json" });
    let summary = json!({
        "itemCount": count,
        "manifestFilesS3Key": FILES,
        "outputFormat": DYNAMODB_JSON,
        "exportType": INCREMENTAL,
    });
    let (folder, files, summary) = (empty_folder(), files.to_string(), summary.to_string());
    for (name, bytes) in [("changes.json", bytes), (FILES, files.as_bytes()), (SUMMARY, summary.as_bytes())] {
        block_on(folder.put(name, bytes, When::Always)).unwrap();
    }
    read_backup(folder, None);
}

pub fn delta(bytes: &[u8]) {
    let folder = unpack(bytes);
    read_all(None, async move |opening| segscan_delta::open_files(&folder, None, &opening).await);
}

pub fn lance(bytes: &[u8]) {
    let folder = unpack(bytes);
    read_all(None, async move |opening| segscan_lance::items::open_files(&folder, None, &opening).await);
}

pub fn parquet(bytes: &[u8]) {
    let file = file("items.parquet", bytes);
    read_all(None, async move |_| segscan_parquet::open_files(&file).await);
}

fn empty_folder() -> Folder {
    Folder::new(Rc::new(MemoryStore::default()), Default::default(), "out").unwrap()
}

fn file(name: &str, bytes: &[u8]) -> Folder {
    let folder = empty_folder();
    block_on(folder.put(name, bytes, When::Always)).unwrap();
    folder.child(name).unwrap()
}

/// `<md5 N>` stands for the MD5 of an earlier file, which a fuzzer could never guess.
fn unpack(packed: &[u8]) -> Folder {
    let (folder, mut sums) = (empty_folder(), Vec::new());
    let starts: Vec<_> = memmem::find_iter(packed, MARK).chain([packed.len()]).take(32).collect();
    for pair in starts.windows(2) {
        let mut halves = packed[pair[0] + MARK.len()..pair[1]].splitn(2, |&byte| byte == b'\n');
        let name = String::from_utf8_lossy(halves.next().unwrap_or_default());
        let mut bytes = halves.next().unwrap_or_default().to_vec();
        if name.starts_with("manifest") {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            let fill = |text: String, (at, sum): (_, &String)| text.replace(&format!("<md5 {at}>"), sum);
            bytes = sums.iter().enumerate().fold(text, fill).into();
        }
        sums.push(md5(&bytes));
        _ = block_on(folder.put(&name, &bytes, When::Always));
    }
    folder
}

fn read_backup(location: Folder, cursor: Option<String>) {
    let settings = read::Settings { read_ahead: 2, read_timeout_ms: None, verify_first: false };
    read_all(cursor, async move |opening| {
        let host = Rc::new(Instant::default());
        Ok(Some(Rc::new(Backup::open(host, Source::Location(location), settings, None, opening).await?) as _))
    });
}

fn read_all(
    cursor: Option<String>,
    open: impl AsyncFnOnce(Opening) -> Result<Option<Rc<dyn Files>>> + 'static,
) {
    let stop_after = StopAfter { items: Some(MAX_ITEMS), ..StopAfter::default() };
    let (max_buffer_bytes, numbers) = (1 << 20, Numbers::Exact);
    let settings = Settings { max_buffer_bytes, numbers, cursor, pin: None, memo: None, stop_after };
    let open = async |opening| open(opening).await?.ok_or_else(|| Error::corrupt("Nothing is there"));
    let Ok(reader) = Reader::new(Rc::new(Instant::default()), settings, open) else { return };
    let consume = async || -> Result<()> {
        while reader.ready().await? {
            reader.handed(reader.take()?.count, 0);
        }
        Ok(())
    };
    if reader.begin(Wanted { format: Format::Typed, mapped: false, csv: None }, Some(Changes::Writes)).is_ok()
    {
        block_on(join(reader.run(), async {
            _ = consume().await;
            reader.stop();
        }));
    }
    reader.cursor();
}
