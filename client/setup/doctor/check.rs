//! A finding at each of its three levels.

use stillroom::v1::{Check, check::Level};

pub fn failure(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Check {
    Check { level: Level::Failure.into(), ..warning(name, detail, fix) }
}

pub fn warning(name: &str, detail: impl Into<String>, fix: impl Into<String>) -> Check {
    Check { level: Level::Warning.into(), fix: fix.into(), ..ok(name, detail) }
}

pub fn ok(name: &str, detail: impl Into<String>) -> Check {
    Check { name: name.into(), level: Level::Ok.into(), detail: detail.into(), fix: String::new() }
}
