//! What `ledger …` prints. Into a pipe, it is what ag-ledger printed, key for key.

pub mod closeout;
pub mod rows;
mod timeline;
