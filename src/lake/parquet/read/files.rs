//! One file for the reader of stored items. Its parts are its row groups.

use super::ParquetFile;
use futures::stream::{LocalBoxStream, StreamExt};
use segscan::error::Result;
use segscan_store::Folder;
use segscan_stored::{Description, Facts, Files, Run};
use std::rc::Rc;

struct OneFile {
    file: Rc<ParquetFile>,
    facts: Facts,
}

/// `None` if there is no file at the location.
pub async fn open_files(location: &Folder) -> Result<Option<Rc<dyn Files>>> {
    let Some((folder, name)) = location.split() else { return Ok(None) };
    let Some(file) = ParquetFile::find(&folder, &name).await? else { return Ok(None) };
    let (pin, url) = (format!("{}:{}", file.source.size, file.source.version), folder.url(&name));
    let description = Description { identity: format!("parquet:{url}"), ..Description::default() };
    let facts = Facts { parts: file.groups(), pin, description, ..Facts::default() };
    Ok(Some(Rc::new(OneFile { file, facts })))
}

impl Files for OneFile {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn read(&self, part: usize, skip: u64) -> LocalBoxStream<'_, Result<Run>> {
        let schema = self.file.schema();
        let batches = self.file.clone().read(part..part + 1, (0..schema.fields.len()).collect(), skip);
        batches.map(|batch| self.file.items(schema, &batch?)).boxed_local()
    }
}
