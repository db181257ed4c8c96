//! Whether the running daemon is older than the one installed with this client.
//!
//! Only "older" counts. If any difference did, two installations would take turns in replacing
//! each other's daemon.

use std::cmp::Ordering;

use semver::Version;
use stillroom::{
    VERSION,
    time::{self, Time},
    v1::HelloResponse,
};

use super::start;

struct Build<'a> {
    version: &'a str,
    written: Option<Time>,
}

pub fn is_due(daemon: &HelloResponse) -> bool {
    let written = start::sibling().and_then(|path| path.metadata().ok()?.modified().ok());
    let installed = Build { version: VERSION, written: written.map(Time::from) };
    let running =
        Build { version: &daemon.version, written: daemon.built_at.and_then(time::from_wire) };
    running.compare(&installed) == Some(Ordering::Less)
}

impl Build<'_> {
    /// `None` when there is no telling.
    fn compare(&self, other: &Self) -> Option<Ordering> {
        let (ours, theirs) = (Version::parse(self.version), Version::parse(other.version));
        match ours.ok()?.cmp_precedence(&theirs.ok()?) {
            Ordering::Equal => Some(self.written?.cmp(&other.written?)),
            unequal => Some(unequal),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(version: &str, second: i64) -> Build<'_> {
        Build { version, written: Time::from_timestamp(second, 0) }
    }

    #[test]
    fn the_version_decides_and_the_file_time_breaks_a_tie() {
        assert_eq!(build("0.9.0", 2).compare(&build("0.10.0", 1)), Some(Ordering::Less));
        assert_eq!(build("0.2.0", 1).compare(&build("0.1.0", 2)), Some(Ordering::Greater));
        assert_eq!(build("0.1.0", 1).compare(&build("0.1.0", 2)), Some(Ordering::Less));
    }

    #[test]
    fn an_unknown_build_is_never_called_older() {
        assert_eq!(build("nightly", 1).compare(&build("0.1.0", 2)), None);
        assert_eq!(Build { version: "0.1.0", written: None }.compare(&build("0.1.0", 2)), None);
    }
}
