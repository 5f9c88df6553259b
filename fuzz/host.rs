//! A host that never waits.

use crate::response::response;
use futures::future::{LocalBoxFuture, ready};
use segscan::aws::Credentials;
use segscan::error::Result;
use segscan::host::{CallStart, Host, Request, Response, Span};
use std::{cell::Cell, rc::Rc};

const LAST_PAGE: &str = r#"{"Items":[{"pk":{"S":"a"}},{"pk":{"S":"b"}}],"Count":2,"ScannedCount":2}"#;

#[derive(Default)]
pub struct Instant {
    now: Rc<Cell<f64>>,
}

impl Host for Instant {
    fn now(&self) -> f64 {
        self.now.get()
    }

    fn random(&self) -> f64 {
        0.5
    }

    fn sleep(&self, ms: f64) -> LocalBoxFuture<'static, ()> {
        let now = self.now.clone();
        Box::pin(async move { now.update(|now| now + ms.max(1.0)) })
    }

    fn send(&self, _: Request) -> LocalBoxFuture<'static, Result<Response>> {
        Box::pin(ready(Ok(response(200, LAST_PAGE))))
    }

    fn credentials(&self, _: bool) -> LocalBoxFuture<'static, Result<Credentials>> {
        unreachable!("the keys are fixed")
    }

    fn span(&self, _: &CallStart) -> Option<Box<dyn Span>> {
        None
    }

    fn progress(&self) {}
}
