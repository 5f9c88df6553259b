//! A host whose clock jumps to the next timer whenever nothing else can run.

use crate::response::response;
use futures::channel::oneshot;
use futures::future::{LocalBoxFuture, join};
use segscan::aws::{Connection, Credentials, Retry};
use segscan::error::{Error, Result, code};
use segscan::host::{CallStart, Host, Request, Response, Span};
use segscan::item::Numbers;
use segscan::scan::{Format, Input, Scan, Settings, Stats, StopAfter, Wanted};
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

pub enum Answer {
    Reply(u16, String),
    Dropped,
    Hangs,
}

impl Answer {
    pub fn error(status: u16, name: &str) -> Self {
        Self::Reply(status, json!({ "__type": format!("com.amazonaws#{name}") }).to_string())
    }
}

impl From<Value> for Answer {
    fn from(reply: Value) -> Self {
        Self::Reply(200, reply.to_string())
    }
}

type Server = dyn FnMut(&Value, f64) -> Answer;

pub struct World {
    now: Cell<f64>,
    timers: RefCell<Vec<(f64, oneshot::Sender<()>)>>,
    rng: RefCell<fastrand::Rng>,
    server: RefCell<Box<Server>>,
    /// Replies take between half and one and a half of this.
    pub latency_ms: Cell<f64>,
    /// When each request was sent.
    pub sent: RefCell<Vec<f64>>,
}

/// One run, as its consumer saw it.
pub struct Run {
    pub items: Vec<Value>,
    pub outcome: Result<()>,
    pub cursor: Option<String>,
    pub stats: Stats,
}

impl World {
    /// `server` gets each request's body and the time.
    pub fn new(seed: u64, server: impl FnMut(&Value, f64) -> Answer + 'static) -> Rc<Self> {
        Rc::new(Self {
            now: Cell::new(0.0),
            timers: RefCell::default(),
            rng: RefCell::new(fastrand::Rng::with_seed(seed)),
            server: RefCell::new(Box::new(server)),
            latency_ms: Cell::new(20.0),
            sent: RefCell::default(),
        })
    }

    /// Panics on a deadlock, and on a timer that outlives `work`.
    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = Box::pin(work);
        let woken = Arc::new(Woken::default());
        let waker = Waker::from(woken.clone());
        let result = loop {
            match work.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(result) => break result,
                Poll::Pending if woken.0.swap(false, Relaxed) => {}
                Poll::Pending => self.advance(),
            }
        };
        assert!(
            self.timers.borrow().iter().all(|(_, timer)| timer.is_canceled()),
            "a timer outlives the work"
        );
        result
    }

    fn advance(&self) {
        let mut timers = self.timers.borrow_mut();
        timers.retain(|(_, timer)| !timer.is_canceled());
        let next = (0..timers.len()).min_by(|&a, &b| timers[a].0.total_cmp(&timers[b].0)).expect("deadlock");
        let (time, timer) = timers.remove(next);
        self.now.set(time);
        timer.send(()).unwrap();
    }

    /// Reads typed lines to the run's end.
    pub fn read(self: &Rc<Self>, settings: Settings) -> Run {
        self.read_slowly(settings, Format::Typed, 0.0)
    }

    /// Spends `batch_ms` on each batch.
    pub fn read_slowly(self: &Rc<Self>, settings: Settings, format: Format, batch_ms: f64) -> Run {
        let scan = Scan::new(self.clone(), settings).unwrap();
        scan.begin(Wanted { format, mapped: false, csv: None }).unwrap();
        let mut items = Vec::new();
        let consume = async {
            while scan.ready().await? {
                let batch = scan.take()?;
                if format == Format::Typed {
                    let lines = serde_json::Deserializer::from_slice(&batch.rendered).into_iter::<Value>();
                    items.extend(lines.map(|line| line.unwrap()["Item"].take()));
                }
                scan.handed(batch.count, 0);
                if batch_ms > 0.0 {
                    self.sleep(batch_ms).await;
                }
            }
            Ok(())
        };
        let ((), outcome) = self.run(join(scan.run(), async {
            let outcome = consume.await;
            scan.stop();
            outcome
        }));
        Run { items, outcome, cursor: scan.cursor(), stats: scan.stats() }
    }
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl Host for World {
    fn now(&self) -> f64 {
        self.now.get()
    }

    fn random(&self) -> f64 {
        self.rng.borrow_mut().f64()
    }

    fn sleep(&self, ms: f64) -> LocalBoxFuture<'static, ()> {
        let (timer, fired) = oneshot::channel();
        // As coarse as `setTimeout`.
        self.timers.borrow_mut().push((self.now() + ms.ceil().max(1.0), timer));
        Box::pin(async { fired.await.unwrap() })
    }

    fn send(&self, request: Request) -> LocalBoxFuture<'static, Result<Response>> {
        self.sent.borrow_mut().push(self.now());
        let answer = self.server.borrow_mut()(&serde_json::from_str(request.body).unwrap(), self.now());
        let delay = self.sleep(self.latency_ms.get() * (0.5 + self.random()));
        Box::pin(async {
            delay.await;
            match answer {
                Answer::Reply(status, body) => Ok(response(status, &body)),
                Answer::Dropped => Err(Error::new(code::NETWORK, "dropped")),
                Answer::Hangs => std::future::pending().await,
            }
        })
    }

    fn credentials(&self, _: bool) -> LocalBoxFuture<'static, Result<Credentials>> {
        unreachable!("the keys are fixed")
    }

    fn span(&self, _: &CallStart) -> Option<Box<dyn Span>> {
        None
    }

    fn progress(&self) {}
}

/// The package's defaults.
pub fn settings() -> Settings {
    let (access_key_id, secret_access_key) = ("test".into(), "testtest".into());
    Settings {
        connection: Connection {
            region: "us-east-1".into(),
            endpoint: Some("http://127.0.0.1/".into()),
            fips: false,
            dual_stack: false,
            credentials: Some(Credentials {
                access_key_id,
                secret_access_key,
                session_token: None,
                expiration: None,
            }),
            has_provider: false,
            skew_ms: 0.0,
            accept_gzip: Some(true),
            retry: Retry { attempts: 10, timeout_ms: 30_000.0, throttle_ms: 300_000.0 },
        },
        input: Input { table: "Table".into(), ..Input::default() },
        segments: None,
        concurrency: None,
        max_buffer_bytes: 32 << 20,
        numbers: Numbers::Exact,
        cursor: None,
        stop_after: StopAfter::default(),
        read_units_per_second: None,
        join: None,
    }
}
