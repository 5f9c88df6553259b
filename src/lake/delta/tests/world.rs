//! One store and one log store, which each writer reaches over a link of its own that can fail.

use crate::commit::{Committer, Lock};
use crate::log::action::{Action, Add, Metadata};
use crate::log::{Detail, Snapshot};
use crate::log_store::{CommitEntry, LogStore};
use crate::protocol::OUR_PROTOCOL;
use futures::future::{LocalBoxFuture, poll_fn};
use segscan::aws::Credentials;
use segscan::error::{Error, Result, code};
use segscan::host::{self, CallStart, Host, Request, Response};
use segscan_store::{Folder, ListQuery, Listing, MemoryStore, Object, Outcome, Span, Store, When};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::{rc::Rc, task::Poll};

pub const TABLE_PATH: &str = "s3://lake/orders";

pub struct World {
    pub store: Rc<MemoryStore>,
    pub rows: RefCell<BTreeMap<(String, String), CommitEntry>>,
    rng: RefCell<fastrand::Rng>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// This call and all later ones never arrive.
    Crash,
    /// This call arrives, and so does its retry.
    LostReply,
}

pub struct Link {
    world: Rc<World>,
    pub fault: Cell<Option<(Fault, usize)>>,
    pub calls: Cell<usize>,
    pub bytes_read: Cell<usize>,
}

impl World {
    pub fn new(seed: u64) -> Rc<Self> {
        Rc::new(Self {
            store: Rc::default(),
            rows: RefCell::default(),
            rng: fastrand::Rng::with_seed(seed).into(),
        })
    }

    pub fn table(&self) -> Folder {
        Folder::new(self.store.clone(), Default::default(), "orders").unwrap()
    }

    pub fn writer(self: &Rc<Self>, is_locked: bool) -> (Committer, Rc<Link>) {
        let link =
            Rc::new(Link { world: self.clone(), fault: None.into(), calls: 0.into(), bytes_read: 0.into() });
        let lock = is_locked.then(|| Lock {
            store: link.clone(),
            table_path: TABLE_PATH.into(),
            expiry_seconds: 60,
        });
        let table = Folder::new(link.clone(), Default::default(), "orders").unwrap();
        (Committer { table, host: self.clone(), lock, may_switch: false }, link)
    }

    pub fn files(&self) -> Vec<String> {
        run(Snapshot::load(&self.table(), None, Detail::Files)).unwrap().files.into_keys().collect()
    }

    pub fn put(&self, key: &str, text: &str) {
        run(self.table().put(key, text.as_bytes(), When::Always)).unwrap();
    }

    pub fn keys(&self, prefix: &str) -> Vec<String> {
        let query = ListQuery { prefix: prefix.into(), ..ListQuery::default() };
        run(self.table().list(query)).unwrap().into_iter().map(|entry| entry.key).collect()
    }

    /// Lets the others run for a while.
    fn pause(&self, most: u32) -> LocalBoxFuture<'static, ()> {
        let mut turns = self.rng.borrow_mut().u32(..=most);
        Box::pin(poll_fn(move |context| {
            let Some(left) = turns.checked_sub(1) else { return Poll::Ready(()) };
            turns = left;
            context.waker().wake_by_ref();
            Poll::Pending
        }))
    }
}

pub fn run<T>(work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        if let Poll::Ready(done) =
            work.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()))
        {
            return done;
        }
    }
}

/// Commits one file, named as the application is, and creates the table if there is none.
pub async fn append(committer: &Committer, name: &str) -> Result<u64> {
    let decide = async |snapshot: &Snapshot| {
        let add =
            Add { path: name.into(), data_change: true, stats: Some(name.repeat(40)), ..Add::default() };
        let mut actions = vec![Action { add: Some(add), ..Action::default() }];
        if snapshot.version.is_none() {
            actions.push(Action { protocol: Some(OUR_PROTOCOL), ..Action::default() });
            actions.push(Action { meta_data: Some(Metadata::default()), ..Action::default() });
        }
        Ok(actions)
    };
    committer.commit_once(name, Detail::NoFiles, decide).await
}

impl Link {
    fn carry<'a, T: 'a>(&'a self, call: impl Fn() -> Outcome<'a, T> + 'a) -> Outcome<'a, T> {
        Box::pin(async move {
            let at = self.calls.replace(self.calls.get() + 1);
            self.world.pause(3).await;
            match self.fault.get() {
                Some((Fault::Crash, from)) if at >= from => return Err(Error::new(code::NETWORK, "crashed")),
                Some((Fault::LostReply, step)) if at == step => drop(call().await),
                _ => {}
            }
            let outcome = call().await;
            self.world.pause(3).await;
            outcome
        })
    }
}

impl Store for Link {
    fn url(&self, key: &str) -> String {
        format!("s3://lake/{key}")
    }

    fn get<'a>(&'a self, key: &'a str, span: Span) -> Outcome<'a, Option<Object>> {
        Box::pin(async move {
            let object = self.carry(|| self.world.store.get(key, span.clone())).await?;
            self.bytes_read.update(|bytes| bytes + object.as_ref().map_or(0, |object| object.bytes.len()));
            Ok(object)
        })
    }

    fn list<'a>(&'a self, query: &'a ListQuery) -> Outcome<'a, Listing> {
        self.carry(move || self.world.store.list(query))
    }

    fn put<'a>(&'a self, key: &'a str, bytes: &'a [u8], when: When<'a>) -> Outcome<'a, Option<String>> {
        self.carry(move || self.world.store.put(key, bytes, when))
    }

    fn delete<'a>(&'a self, key: &'a str) -> Outcome<'a, ()> {
        self.carry(move || self.world.store.delete(key))
    }

    fn begin_upload<'a>(&'a self, _: &'a str) -> Outcome<'a, String> {
        unreachable!("the log has no uploads")
    }

    fn put_part<'a>(&'a self, _: &'a str, _: &'a str, _: u32, _: &'a [u8]) -> Outcome<'a, String> {
        unreachable!("the log has no uploads")
    }

    fn complete_upload<'a>(&'a self, _: &'a str, _: &'a str, _: &'a [String]) -> Outcome<'a, String> {
        unreachable!("the log has no uploads")
    }

    fn abort_upload<'a>(&'a self, _: &'a str, _: &'a str) -> Outcome<'a, ()> {
        unreachable!("the log has no uploads")
    }
}

impl LogStore for Link {
    fn name(&self) -> &str {
        "delta_log"
    }

    fn get<'a>(&'a self, path: &'a str, name: &'a str) -> Outcome<'a, Option<CommitEntry>> {
        self.carry(move || {
            Box::pin(async move { Ok(self.world.rows.borrow().get(&(path.into(), name.into())).cloned()) })
        })
    }

    fn latest<'a>(&'a self, path: &'a str) -> Outcome<'a, Option<CommitEntry>> {
        let latest = move || self.world.rows.borrow().values().rfind(|row| row.table_path == path).cloned();
        self.carry(move || Box::pin(async move { Ok(latest()) }))
    }

    fn put<'a>(&'a self, entry: &'a CommitEntry, overwrite: bool) -> Outcome<'a, bool> {
        self.carry(move || {
            let (mut rows, key) =
                (self.world.rows.borrow_mut(), (entry.table_path.clone(), entry.file_name.clone()));
            let may = overwrite || !rows.contains_key(&key);
            rows.extend(may.then(|| (key, entry.clone())));
            Box::pin(async move { Ok(may) })
        })
    }
}

impl Host for World {
    fn now(&self) -> f64 {
        1.8e12
    }

    fn random(&self) -> f64 {
        self.rng.borrow_mut().f64()
    }

    fn sleep(&self, ms: f64) -> LocalBoxFuture<'static, ()> {
        self.pause(ms as u32)
    }

    fn send(&self, _: Request) -> LocalBoxFuture<'static, Result<Response>> {
        unreachable!("the log store is in memory")
    }

    fn credentials(&self, _: bool) -> LocalBoxFuture<'static, Result<Credentials>> {
        unreachable!("the log store is in memory")
    }

    fn span(&self, _: &CallStart) -> Option<Box<dyn host::Span>> {
        None
    }

    fn progress(&self) {}
}
