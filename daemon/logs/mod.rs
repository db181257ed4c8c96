//! From an agent's log to events and turns.
//!
//! A [`source`] gives a log's lines, and is the only part that does I/O. One of the [`formats`]
//! reads each record, and reports what happened to the [`recorder`], which makes an [`Event`] of
//! it and files that under a [`Turn`].

mod event;
pub mod formats;
mod recent;
mod recorder;
pub mod source;
pub mod tool_output;
mod turn;

pub use self::{
    event::{Event, Kind, TurnSummary},
    formats::Parser,
    recent::Recent,
    recorder::{Changes, DELEGATED_ID},
    turn::{Place, Session, Starter, Tokens, Turn, feedstock_id},
};

/// The element that injected context is wrapped in. Its content is never kept.
pub const INJECTION_TAG: &str = "stillroom-context";

/// How the wrapped text of a recap starts.
pub const RECAP_HEADING: &str = "# stillroom recap";

/// The prefix of the temporary folder in which we run an agent's CLI as a model backend. Sessions
/// that began in such a folder are ours, and give no turns.
pub const OWN_RUN_FOLDER: &str = "stillroom-call-";

/// How the first release labelled its own model runs, in logs that may still be on disk.
pub const OWN_RUN_MARK: &str = "stillroom";
