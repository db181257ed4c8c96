//! The real binaries, end to end. All suites share one test binary, which links once.

mod agents;
mod almanac;
mod compatibility;
mod config;
mod databases;
mod faults;
mod flow;
mod history;
mod hook;
mod jobs;
mod knowledge;
mod layers;
mod ledger;
mod lifecycle;
mod limits;
mod models;
mod pitfalls;
mod privacy;
mod recall;
mod review;
mod scribe;
mod search;
mod setup;
mod starters;
mod support;
mod vectors;
