//! What both formats use to read a record in one pass, and without copying it.

use std::{borrow::Cow, ops::Deref};

use serde::Deserialize;
use serde_json::{Result, value::RawValue};

/// A string that is copied only if it has escapes. Inside an `Option`, a bare `Cow` always copies.
#[derive(Default, Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Parses a field that was left raw because its shape depends on its neighbours.
pub fn parse_raw<'a, T: Deserialize<'a> + Default>(raw: Option<&'a RawValue>) -> Result<T> {
    raw.map_or_else(|| Ok(T::default()), |raw| serde_json::from_str(raw.get()))
}
