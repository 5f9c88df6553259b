//! Calls whose requests and replies are small enough to be JSON trees.

use segscan::aws::{Call, Client};
use segscan::error::{Error, Result, code};
use segscan::host::{CallEnd, CallStart};
use segscan::item::{Fault, Malformed};
use serde_json::{Value, json};

/// The first and the longest pause between two looks at a table that is being created.
const POLL_MS: (f64, f64) = (100.0, 5_000.0);
/// Enough looks for about ten minutes.
pub const DEFAULT_ATTEMPTS: u32 = 125;

/// Any operation, with the usual retries. A service's error has the service's name as its code.
pub async fn call(client: &Client, operation: &str, request: &Value) -> Result<Value> {
    let table = request["TableName"].as_str().unwrap_or_default();
    let call = Call {
        start: CallStart { operation, table, ..CallStart::default() },
        body: &request.to_string(),
        read: &|body| parse_reply(&body),
        summarise: |_| CallEnd::default(),
        on_retry: &|_| {},
    };
    Ok(call.send(client).await?.0)
}

fn parse_reply(body: &[u8]) -> std::result::Result<Value, Malformed> {
    serde_json::from_slice(body)
        .ok()
        .filter(Value::is_object)
        .ok_or(Malformed { fault: Fault::Syntax, at: 0 })
}

/// DescribeTable's `Table`, or `None` if there is no such table.
pub async fn describe(client: &Client, table: &str) -> Result<Option<Value>> {
    match call(client, "DescribeTable", &json!({ "TableName": table })).await {
        Ok(mut reply) if reply["Table"].is_object() => Ok(Some(reply["Table"].take())),
        Ok(_) => {
            Err(Error::new(code::BAD_RESPONSE, "The DescribeTable reply cannot be used: it has no Table"))
        }
        Err(error) if error.code == "ResourceNotFoundException" => Ok(None),
        Err(error) => Err(error),
    }
}

pub struct Opened {
    /// DescribeTable's `Table`.
    pub description: Value,
    /// Whether the table was missing at first. Of several callers that race to create it, each may say so.
    pub was_missing: bool,
}

/// Makes sure that a table takes reads and writes, sending the CreateTable `request` only if it is missing.
pub async fn create_if_missing(client: &Client, request: &Value, attempts: u32) -> Result<Opened> {
    let table = request["TableName"].as_str().unwrap_or_default();
    let found = describe(client, table).await?;
    let was_missing = found.is_none();
    if was_missing {
        create(client, request).await?;
    }
    Ok(Opened { description: until_active(client, table, found, attempts).await?, was_missing })
}

/// Succeeds too if the table exists, as it does when another caller or our own lost attempt came first.
pub async fn create(client: &Client, request: &Value) -> Result<()> {
    match call(client, "CreateTable", request).await {
        Err(error) if error.code != "ResourceInUseException" => Err(error),
        _ => Ok(()),
    }
}

/// Looks up to `attempts` more times, unless the description last `seen` will do. A table that was just created
/// may not be found at first.
pub async fn until_active(
    client: &Client,
    table: &str,
    mut seen: Option<Value>,
    attempts: u32,
) -> Result<Value> {
    let (mut looks, mut pause_ms) = (0, POLL_MS.0);
    loop {
        let status = seen.as_ref().map(|seen| seen["TableStatus"].as_str().unwrap_or("ACTIVE"));
        match status {
            Some("ACTIVE" | "UPDATING") => return Ok(seen.unwrap_or_default()),
            Some("CREATING") | None if looks < attempts => {}
            Some("CREATING") | None => {
                let message =
                    format!("The table {table} is not ACTIVE after {attempts} attempts: try again later");
                return Err(Error::new(code::TIMEOUT, message));
            }
            Some(status) => {
                return Err(Error::conflict(format!("The table {table} is {status}, not ACTIVE")));
            }
        }
        client.host.sleep(pause_ms).await;
        (looks, pause_ms) = (looks + 1, (pause_ms * 2.0).min(POLL_MS.1));
        seen = describe(client, table).await?;
    }
}
