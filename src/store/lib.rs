//! Where backups and lake tables are kept. A [`Store`] is a whole bucket, file system or web site, and all use of
//! one goes through a [`Folder`], which no key can leave.

mod folder;
mod http;
mod memory;
mod pool;
mod retrying;
mod s3;
mod upload;
mod web;

pub use folder::Folder;
pub use http::{Http, HttpRequest};
pub use memory::MemoryStore;
pub use pool::{Pool, Pooled};
pub use retrying::Retrying;
pub use s3::S3;
pub use upload::Upload;
pub use web::Web;

use futures::future::LocalBoxFuture;
use segscan::error::Result;
use std::ops::Range;

pub type Outcome<'a, T> = LocalBoxFuture<'a, Result<T>>;

/// Each call makes its own retries, for which a remote store is put in a [`Retrying`].
/// Keys are from the store's root, with `/` between their parts.
pub trait Store {
    /// Names an object to the user, such as `s3://bucket/key`.
    fn url(&self, key: &str) -> String;
    /// `None` if there is no such object. A span is cut to the object's size, and may then be empty.
    fn get<'a>(&'a self, key: &'a str, span: Span) -> Outcome<'a, Option<Object>>;
    /// One page of keys, in byte order.
    fn list<'a>(&'a self, query: &'a ListQuery) -> Outcome<'a, Listing>;
    /// Writes all or nothing. Gives the new version, or `None` if the condition does not hold. `None` is also
    /// the answer when a reply was lost and another writer has since replaced what we wrote.
    fn put<'a>(&'a self, key: &'a str, bytes: &'a [u8], when: When<'a>) -> Outcome<'a, Option<String>>;
    /// A missing object is no error.
    fn delete<'a>(&'a self, key: &'a str) -> Outcome<'a, ()>;

    /// Starts an object that comes in parts, and gives the upload's id. [`Upload`] makes these calls.
    fn begin_upload<'a>(&'a self, key: &'a str) -> Outcome<'a, String>;
    /// Parts count from 1. Gives the part's tag.
    fn put_part<'a>(&'a self, key: &'a str, id: &'a str, part: u32, bytes: &'a [u8]) -> Outcome<'a, String>;
    /// Makes the object visible, and gives its version.
    fn complete_upload<'a>(&'a self, key: &'a str, id: &'a str, tags: &'a [String]) -> Outcome<'a, String>;
    fn abort_upload<'a>(&'a self, key: &'a str, id: &'a str) -> Outcome<'a, ()>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Span {
    All,
    Range(Range<u64>),
    /// The last so many bytes.
    Suffix(u64),
}

impl Span {
    pub fn within(&self, size: u64) -> Range<u64> {
        match self {
            Self::All => 0..size,
            Self::Range(range) => range.start.min(size)..range.end.max(range.start).min(size),
            Self::Suffix(length) => size.saturating_sub(*length)..size,
        }
    }
}

pub struct Object {
    pub bytes: Vec<u8>,
    /// Of the whole object.
    pub size: u64,
    /// Changes when the object does.
    pub version: String,
}

#[derive(Clone, Copy)]
pub enum When<'a> {
    Always,
    Absent,
    Version(&'a str),
}

#[derive(Clone, Default)]
pub struct ListQuery {
    pub prefix: String,
    /// Only keys that sort after this one.
    pub after: Option<String>,
    /// Gives what is below a further `/` as one entry, whose key ends with that `/`.
    pub shallow: bool,
    /// The last page's `next`.
    pub page: Option<String>,
}

impl ListQuery {
    /// Puts a store's page in order. Stores differ on whether `after` holds for folders, so it is applied again.
    pub fn listing(&self, mut entries: Vec<Entry>, next: Option<String>) -> Listing {
        entries.retain(|entry| Some(&entry.key) > self.after.as_ref());
        entries.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Listing { entries, next }
    }
}

pub struct Listing {
    pub entries: Vec<Entry>,
    /// `None` on the last page. A page before it may be short or empty.
    pub next: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Entry {
    pub key: String,
    pub size: u64,
}
