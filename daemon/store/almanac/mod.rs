//! The words of wiki pages, and which sessions have been captured.

pub mod captures;
pub mod pages;
