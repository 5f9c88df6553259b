//! A place within a store. Its keys are relative, and are checked, since many come from manifests.

use crate::{Entry, ListQuery, Listing, Object, Pool, Span, Store, Upload, When};
use segscan::error::{Error, Result, code};
use std::{ops::Range, rc::Rc};

#[derive(Clone)]
pub struct Folder {
    pub(crate) store: Rc<dyn Store>,
    /// Serves uploads, and reads where the store has been given it too.
    pub pool: Pool,
    /// Empty, or ends with `/`.
    prefix: String,
}

impl Folder {
    pub fn new(store: Rc<dyn Store>, pool: Pool, path: &str) -> Result<Self> {
        let root = Self { store, pool, prefix: String::new() };
        match path.trim_matches('/') {
            "" => Ok(root),
            path => root.child(path),
        }
    }

    pub fn child(&self, path: &str) -> Result<Self> {
        Ok(Self { prefix: self.key(path)? + "/", ..self.clone() })
    }

    /// The folder above and this one's name in it, which is how a location that is a file is read.
    pub fn split(&self) -> Option<(Self, String)> {
        let path = self.prefix.strip_suffix('/')?;
        let (above, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        Some((Self { prefix: above.into(), ..self.clone() }, name.into()))
    }

    /// From the store's root: empty, or with a `/` at its end.
    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn url(&self, key: &str) -> String {
        self.store.url(format!("{}{key}", self.prefix).trim_end_matches('/'))
    }

    pub async fn get(&self, key: &str, span: Span) -> Result<Option<Object>> {
        self.store.get(&self.key(key)?, span).await
    }

    /// As [`get`](Self::get), but a missing object is `NotFound`.
    pub async fn require(&self, key: &str, span: Span) -> Result<Object> {
        let object = self.get(key, span).await?;
        object.ok_or_else(|| Error::new(code::NOT_FOUND, format!("{} does not exist", self.url(key))))
    }

    /// Exactly these bytes, which the file's own metadata has promised.
    pub async fn read_exact(&self, key: &str, range: Range<u64>) -> Result<Vec<u8>> {
        let Object { bytes, size, .. } = self.require(key, Span::Range(range.clone())).await?;
        if range.end.checked_sub(range.start) == Some(bytes.len() as u64) {
            return Ok(bytes);
        }
        Err(Error::corrupt(format!("{} has {size} bytes, but should reach {}", self.url(key), range.end)))
    }

    pub async fn put(&self, key: &str, bytes: &[u8], when: When<'_>) -> Result<Option<String>> {
        self.store.put(&self.key(key)?, bytes, when).await
    }

    pub async fn delete(&self, key: &str) -> Result<()> {
        self.store.delete(&self.key(key)?).await
    }

    /// Writes an object of any size, which is visible only once it is whole.
    pub fn upload(&self, key: &str) -> Result<Upload> {
        Ok(Upload::new(self.store.clone(), self.pool.clone(), self.key(key)?))
    }

    /// The keys of the query and of the listing are relative.
    pub async fn list_page(&self, query: &ListQuery) -> Result<Listing> {
        if let Some((folder, _)) = query.prefix.rsplit_once('/') {
            self.key(folder)?;
        }
        let whole = |key: &String| format!("{}{key}", self.prefix);
        let query = ListQuery {
            prefix: whole(&query.prefix),
            after: query.after.as_ref().map(whole),
            ..query.clone()
        };
        let Listing { entries, next } = self.store.list(&query).await?;
        let relative =
            |entry: Entry| Some(Entry { key: entry.key.strip_prefix(&self.prefix)?.into(), ..entry });
        Ok(Listing { entries: entries.into_iter().filter_map(relative).collect(), next })
    }

    /// Every page.
    pub async fn list(&self, mut query: ListQuery) -> Result<Vec<Entry>> {
        let mut all = Vec::new();
        loop {
            let Listing { entries, next } = self.list_page(&query).await?;
            all.extend(entries);
            if next.is_none() {
                return Ok(all);
            }
            query.page = next;
        }
    }

    fn key(&self, key: &str) -> Result<String> {
        // URLs and file systems both resolve dots, and Windows takes a backslash for a slash.
        if key.split(['/', '\\']).any(|part| matches!(part, "" | "." | "..")) || key.contains('\0') {
            return Err(Error::invalid_input(format!(
                "The path \"{key}\" in {} cannot be used: it has a part that is empty, \".\" or \"..\"",
                self.url("")
            )));
        }
        Ok(format!("{}{key}", self.prefix))
    }
}
