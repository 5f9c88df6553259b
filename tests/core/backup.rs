//! The memory of a backup's reader.

use crate::world::World;
use futures::future::select;
use futures::stream::TryStreamExt;
use segscan::host::Host;
use segscan_backup::read::{Backup, OwnChunks, Settings, Source};
use segscan_store::{Outcome, Pool};
use segscan_stored::{Files, Opening};
use std::{cell::Cell, pin::pin, rc::Rc};

const CHUNKS: usize = 100;
const READ_AHEAD: usize = 3;

#[derive(Default)]
struct Chunks {
    new_buffers: Cell<usize>,
}

impl OwnChunks for Chunks {
    fn names(&self) -> Vec<String> {
        (0..CHUNKS).map(|index| index.to_string()).collect()
    }

    fn read(&self, _: usize, pool: &Pool) -> Outcome<'static, Option<Vec<u8>>> {
        let lines = "{\"pk\":{\"S\":\"k\"}}\n".repeat(5000);
        let mut buffer = pool.take(lines.len());
        self.new_buffers.update(|count| count + usize::from(buffer.is_empty()));
        lines.as_bytes().clone_into(&mut buffer);
        Box::pin(async { Ok(Some(buffer)) })
    }
}

#[test]
fn chunks_are_read_into_the_buffers_of_those_that_were_served() {
    let (world, chunks) = (World::new(0, |_, _| unreachable!()), Rc::new(Chunks::default()));
    let settings = Settings { read_ahead: READ_AHEAD, read_timeout_ms: None, verify_first: false };
    let opening = Opening { max_buffer_bytes: 20 << 20, ..Opening::default() };
    world.run(async {
        let source = Source::Chunks(chunks.clone());
        let backup = Backup::open(world.clone(), source, settings, None, opening).await.unwrap();
        let serve = pin!(async {
            for part in 0..CHUNKS {
                backup.read(part, 0).try_for_each(async |_| Ok(())).await.unwrap();
                world.sleep(1.0).await;
            }
        });
        select(backup.read_ahead(0, 0).unwrap(), serve).await;
    });
    assert!(
        (READ_AHEAD..=READ_AHEAD + 2).contains(&chunks.new_buffers.get()),
        "{}",
        chunks.new_buffers.get()
    );
}
