//! A simulated server's response. The fuzzer's host gives these too.

use segscan::host::{Headers, Response};

pub fn response(status: u16, body: &str) -> Response {
    Response { status, headers: Box::new(NoHeaders), body: body.into(), shows_encoding: true }
}

struct NoHeaders;

impl Headers for NoHeaders {
    fn get(&self, _: &str) -> Option<String> {
        None
    }

    fn date(&self) -> Option<f64> {
        None
    }
}
