//! Finds the files and reads their parts, all within one task.

use crate::handout::Arrival;
use crate::{Files, Open, Reader};
use futures::future::{Either, FutureExt, pending, poll_immediate, select};
use futures::stream::StreamExt;
use segscan::error::{Error, Result, code};
use std::future::poll_fn;
use std::{pin::pin, rc::Rc};

/// While runs are at hand, all work is in microtasks, and the runtime neither sends requests nor fires timers. So
/// it gets a turn after about this many bytes if the files are being fetched, and else after this many runs.
const BYTES_PER_TURN: usize = 2 << 20;
const RUNS_PER_TURN: u32 = 128;

impl Reader {
    /// Runs until the files are read, a read fails or the reader is stopped. Every request has been dropped by then.
    /// A second call returns at once.
    pub async fn run(&self) {
        let Some(open) = self.open.take() else { return };
        let outcome = self.unless_stopped(self.drive(open)).await.unwrap_or(Ok(()));
        self.handout.borrow_mut().outcome.get_or_insert(outcome);
        self.arrived.raise();
    }

    /// Only finds the files. `None` once stopped.
    pub async fn describe(&self) -> Option<Result<Rc<dyn Files>>> {
        let open = self.open.take()?;
        self.unless_stopped(self.find(open)).await
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match select(self.stopped.wait(), pin!(work)).await {
            Either::Left(_) => None,
            Either::Right((outcome, _)) => Some(outcome),
        }
    }

    async fn find(&self, open: Open) -> Result<Rc<dyn Files>> {
        let files = open.await?;
        let mut handout = self.handout.borrow_mut();
        handout.cursor.tie(files.facts())?;
        if self.pin.as_ref().is_some_and(|pin| *pin != files.facts().pin) {
            let message = "The files are not those that this read began with: read them from the start";
            return Err(Error::new(code::INVALID_CURSOR, message));
        }
        handout.facts = Some(files.facts().clone());
        self.files.replace(Some(files.clone()));
        self.arrived.raise();
        Ok(files)
    }

    async fn drive(&self, open: Open) -> Result<()> {
        let files = self.find(open).await?;
        let (part, skip) = {
            let cursor = &self.handout.borrow().cursor;
            (cursor.part, cursor.item)
        };
        let Some(ahead) = files.read_ahead(part, skip) else {
            return self.read_parts(&*files, part, skip, self.max_buffer_bytes).await;
        };
        // Requests go out before the work on what has arrived.
        let ahead = pin!(ahead.then(|()| pending()));
        select(ahead, pin!(self.read_parts(&*files, part, skip, 0))).await.factor_first().0
    }

    async fn read_parts(&self, files: &dyn Files, first: usize, mut skip: u64, room: u64) -> Result<()> {
        let (mut bytes, mut count) = (0, 0);
        for part in first..files.facts().parts {
            self.wait_for_room(room).await;
            let mut runs = pin!(files.read(part, std::mem::take(&mut skip)).peekable());
            loop {
                if count >= RUNS_PER_TURN || bytes >= BYTES_PER_TURN && files.is_fetching() {
                    (bytes, count) = (0, 0);
                    self.host.sleep(0.0).await;
                }
                let Some(run) = self.stalling(runs.next()).await.transpose()? else { break };
                (bytes, count) = (run.size.saturating_add(bytes), count + 1);
                self.arrive(Arrival::Run(run));
                // Seeing the end early spares a cursor from pointing into a part that has nothing left.
                if let Some(None) = poll_immediate(runs.as_mut().peek()).await {
                    break;
                }
                self.wait_for_room(room).await;
            }
            self.arrive(Arrival::EndOfPart);
        }
        Ok(())
    }

    fn arrive(&self, arrival: Arrival) {
        self.handout.borrow_mut().arrive(arrival);
        self.arrived.raise();
        self.host.progress();
    }

    async fn wait_for_room(&self, room: u64) {
        let has_room = || {
            let handout = self.handout.borrow();
            let is_wanted = handout.is_empty() && self.waits.borrow().is_asking;
            let is_open = handout.outcome.is_none() && !handout.is_over(self.host.now());
            is_open && (is_wanted || handout.held_bytes() < room)
        };
        while !has_room() {
            self.consumed.wait().await;
        }
    }

    /// Notes the times at which `work` can do nothing.
    async fn stalling<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        poll_fn(|context| {
            self.waits.borrow_mut().set_stalled(false, self.host.now());
            let poll = work.as_mut().poll(context);
            self.waits.borrow_mut().set_stalled(poll.is_pending(), self.host.now());
            poll
        })
        .await
    }
}
