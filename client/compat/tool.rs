//! Started through a link that has the name of a tool we replace, the client is that tool.

use std::{ffi::OsString, path::Path};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Stillroom,
    Knowbrew,
    AgLedger,
    Almanac,
}

impl Tool {
    /// The tool that a command line's first word names.
    pub fn called(words: &[OsString]) -> Self {
        match words.first().and_then(|program| Path::new(program).file_name()?.to_str()) {
            Some("knowbrew") => Self::Knowbrew,
            Some("ag-ledger") => Self::AgLedger,
            Some("almanac" | "codealmanac") => Self::Almanac,
            _ => Self::Stillroom,
        }
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Stillroom => "stillroom",
            Self::Knowbrew => "knowbrew",
            Self::AgLedger => "ag-ledger",
            Self::Almanac => "almanac",
        }
    }
}
