//! Logs, their events, and the turns and sessions that follow from them.

pub mod archive;
pub mod checkouts;
pub mod copies;
pub mod events;
pub mod filing;
pub mod identities;
pub mod landmarks;
pub mod logs;
pub mod sessions;
pub mod tallies;
pub mod turns;
pub mod undrawn;
pub mod work;
