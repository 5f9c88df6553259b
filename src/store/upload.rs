//! An object that is written piece by piece. R2 takes only parts of one size, whatever the pieces were.

use crate::{Pool, Store, When};
use segscan::error::{Error, Result};
use std::rc::Rc;

const PART_BYTES: usize = 8 << 20;
const SMALL_BYTES: usize = 1 << 20;
const MAX_PARTS: usize = 10_000;

/// After a failure, its owner calls [`abort`](Self::abort).
pub struct Upload {
    store: Rc<dyn Store>,
    pool: Pool,
    key: String,
    /// `None` while one put may yet do.
    id: Option<String>,
    tags: Vec<String>,
    waiting: Vec<u8>,
    size: u64,
}

impl Upload {
    pub(crate) fn new(store: Rc<dyn Store>, pool: Pool, key: String) -> Self {
        Self { store, pool, key, id: None, tags: Vec::new(), waiting: Vec::new(), size: 0 }
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        self.size += bytes.len() as u64;
        while !bytes.is_empty() {
            if self.waiting.len() == PART_BYTES {
                self.put_part().await?;
            }
            let (now, later) = bytes.split_at(bytes.len().min(PART_BYTES - self.waiting.len()));
            if self.waiting.len() + now.len() > SMALL_BYTES && self.waiting.capacity() < PART_BYTES {
                let mut part = self.pool.take(PART_BYTES);
                part.clear();
                part.extend_from_slice(&self.waiting);
                self.waiting = part;
            }
            self.waiting.extend_from_slice(now);
            bytes = later;
        }
        Ok(())
    }

    /// Gives the object's version.
    pub async fn finish(&mut self) -> Result<String> {
        if self.id.is_none() {
            let version = self.store.put(&self.key, &self.waiting, When::Always).await?;
            self.release();
            return Ok(version.unwrap_or_default());
        }
        let id = self.put_part().await?;
        let version = self.store.complete_upload(&self.key, &id, &self.tags).await?;
        self.id = None;
        self.release();
        Ok(version)
    }

    pub async fn abort(&mut self) -> Result<()> {
        self.release();
        match self.id.take() {
            Some(id) => self.store.abort_upload(&self.key, &id).await,
            None => Ok(()),
        }
    }

    fn release(&mut self) {
        self.pool.give(std::mem::take(&mut self.waiting));
    }

    /// Gives the upload's id.
    async fn put_part(&mut self) -> Result<String> {
        if self.tags.len() == MAX_PARTS {
            let url = self.store.url(&self.key);
            return Err(Error::unsupported(format!(
                "{url} would pass 78 GiB, the most that one file may hold"
            )));
        }
        let id = match &self.id {
            Some(id) => id.clone(),
            None => self.id.insert(self.store.begin_upload(&self.key).await?).clone(),
        };
        let number = self.tags.len() as u32 + 1;
        self.tags.push(self.store.put_part(&self.key, &id, number, &self.waiting).await?);
        self.waiting.clear();
        Ok(id)
    }
}
