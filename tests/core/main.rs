//! The core under virtual time, against a simulated DynamoDB.

mod backup;
mod bill;
mod join;
mod pace;
mod response;
mod resume;
mod retry;
mod table;
mod world;
mod write;
