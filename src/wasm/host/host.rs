//! [`Host`] on top of the object that `js/host.ts` makes.

use crate::{JsResult, from_json};
use futures::future::LocalBoxFuture;
use js_sys::Promise;
use miniserde::{Serialize, json::to_string as to_json};
use segscan::aws::{Client, Credentials};
use segscan::error::{Error, Result};
use segscan::host::{CallEnd, CallStart, Headers, Host, Request, Response, Span};
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type JsHost;
    #[wasm_bindgen(method, js_name = sleep)]
    fn start_sleep(this: &JsHost, ms: f64) -> Task;
    #[wasm_bindgen(method, js_name = send)]
    fn start_send(this: &JsHost, url: &str, headers: &str, body: &str) -> Task;
    #[wasm_bindgen(method, js_name = credentials)]
    fn start_credentials(this: &JsHost, replace: bool) -> Task;
    #[wasm_bindgen(method, getter)]
    fn traces(this: &JsHost) -> bool;
    #[wasm_bindgen(method, js_name = span)]
    fn start_span(this: &JsHost, call: &str) -> JsSpan;
    #[wasm_bindgen(method, js_name = progress)]
    fn report_progress(this: &JsHost);
    #[wasm_bindgen(method, js_name = storeRetried)]
    pub fn store_retried(this: &JsHost);
    #[wasm_bindgen(method)]
    fn error(this: &JsHost, fields: &str, cause: &JsValue) -> JsValue;
    /// `tape` is a view of our memory, which JS has read when it returns.
    #[wasm_bindgen(method)]
    pub fn objects(this: &JsHost, tape: &[u8], until: Option<f64>) -> JsValue;

    pub type Copier;
    /// `view` is of our memory.
    #[wasm_bindgen(method)]
    pub fn copy(this: &Copier, view: &[u8]) -> JsValue;

    pub type Task;
    #[wasm_bindgen(method, getter)]
    fn result(this: &Task) -> Promise;
    #[wasm_bindgen(method)]
    fn cancel(this: &Task);

    /// What a task rejects with.
    type Failure;
    #[wasm_bindgen(method, getter)]
    fn code(this: &Failure) -> String;
    #[wasm_bindgen(method, getter)]
    fn message(this: &Failure) -> String;
    #[wasm_bindgen(method, getter)]
    fn cause(this: &Failure) -> JsValue;

    type Reply;
    #[wasm_bindgen(method, getter)]
    fn status(this: &Reply) -> u16;
    #[wasm_bindgen(method, getter)]
    fn length(this: &Reply) -> usize;
    #[wasm_bindgen(method, getter, js_name = showsEncoding)]
    fn shows_encoding(this: &Reply) -> bool;
    #[wasm_bindgen(method, js_name = moveTo)]
    fn move_to(this: &Reply, body: &mut [u8]);
    #[wasm_bindgen(method)]
    fn header(this: &Reply, name: &str) -> Option<String>;

    type JsSpan;
    #[wasm_bindgen(method, js_name = retry)]
    fn record_retry(this: &JsSpan, error: &str);
    #[wasm_bindgen(method)]
    fn succeed(this: &JsSpan, end: &str, request_id: Option<&str>);
    #[wasm_bindgen(method)]
    fn fail(this: &JsSpan, error: &str);
    #[wasm_bindgen(method)]
    fn end(this: &JsSpan);
}

impl JsHost {
    /// `connection` is the JSON of a `Connection`.
    pub fn client(&self, connection: &str) -> JsResult<Client> {
        self.throw(
            from_json(connection).and_then(|connection| Client::new(Rc::new(self.clone()), connection)),
        )
    }

    /// Turns an error into a `SegscanError`.
    pub fn throw<T>(&self, result: Result<T>) -> JsResult<T> {
        result.map_err(|error| {
            let cause = error.cause.as_ref().and_then(|cause| cause.downcast_ref());
            self.error(&error_json(&error), cause.unwrap_or(&JsValue::UNDEFINED))
        })
    }
}

fn error_json(error: &Error) -> String {
    #[derive(Serialize)]
    struct Fields<'a> {
        code: &'a str,
        message: &'a str,
        segment: Option<u32>,
        status: Option<u16>,
        #[serde(rename = "requestId")]
        request_id: Option<&'a str>,
    }
    let Error { code, message, segment, status, request_id, .. } = error;
    to_json(&Fields { code, message, segment: *segment, status: *status, request_id: request_id.as_deref() })
}

/// Cancelling a task that has ended does nothing.
struct Running(Task);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// Dropping the future cancels the task.
pub fn finish(task: Task) -> impl Future<Output = Result<JsValue>> {
    let (result, running) = (JsFuture::from(task.result()), Running(task));
    async move {
        let _running = running;
        result.await.map_err(|failure| {
            let failure: Failure = failure.unchecked_into();
            Error { cause: Some(Rc::new(failure.cause())), ..Error::new(&failure.code(), failure.message()) }
        })
    }
}

/// For a task that gives a `Reply`. `buffer` gives one with at least so much room for its body.
pub fn receive(
    task: Task,
    buffer: impl FnOnce(usize) -> Vec<u8> + 'static,
) -> LocalBoxFuture<'static, Result<Response>> {
    let sent = finish(task);
    Box::pin(async {
        let reply: Reply = sent.await?.unchecked_into();
        let mut body = buffer(reply.length() + segscan::item::PADDING);
        body.resize(reply.length(), 0);
        reply.move_to(&mut body);
        Ok(Response {
            status: reply.status(),
            shows_encoding: reply.shows_encoding(),
            headers: Box::new(reply),
            body,
        })
    })
}

impl Host for JsHost {
    fn now(&self) -> f64 {
        js_sys::Date::now()
    }

    fn random(&self) -> f64 {
        js_sys::Math::random()
    }

    fn sleep(&self, ms: f64) -> LocalBoxFuture<'static, ()> {
        let slept = finish(self.start_sleep(ms));
        Box::pin(async { drop(slept.await) })
    }

    fn send(&self, request: Request) -> LocalBoxFuture<'static, Result<Response>> {
        let headers: Vec<_> = request.headers.iter().map(|&(name, value)| [name, value]).collect();
        receive(self.start_send(request.url, &to_json(&headers), request.body), Vec::with_capacity)
    }

    fn credentials(&self, replace: bool) -> LocalBoxFuture<'static, Result<Credentials>> {
        let asked = finish(self.start_credentials(replace));
        Box::pin(async { from_json(&asked.await?.as_string().unwrap_or_default()) })
    }

    fn span(&self, call: &CallStart) -> Option<Box<dyn Span>> {
        self.traces().then(|| Box::new(OpenSpan(self.start_span(&to_json(call)))) as _)
    }

    fn progress(&self) {
        self.report_progress();
    }
}

impl Headers for Reply {
    fn get(&self, name: &str) -> Option<String> {
        self.header(name)
    }

    fn date(&self) -> Option<f64> {
        Some(js_sys::Date::parse(&self.header("date")?)).filter(|date| date.is_finite())
    }
}

struct OpenSpan(JsSpan);

impl Span for OpenSpan {
    fn retry(&self, error: &Error) {
        self.0.record_retry(&error_json(error));
    }

    fn succeed(&self, end: &CallEnd, request_id: Option<&str>) {
        self.0.succeed(&to_json(end), request_id);
    }

    fn fail(&self, error: &Error) {
        self.0.fail(&error_json(error));
    }
}

impl Drop for OpenSpan {
    fn drop(&mut self) {
        self.0.end();
    }
}
