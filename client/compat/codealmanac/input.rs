//! codealmanac's usage errors, ages and limits.

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::error::{ContextKind, ErrorKind};
use stillroom::time::Time;

use crate::output::{self, stderr};

/// codealmanac prints its version bare, and its usage errors in the words of commander.js.
pub fn on_usage(usage: &clap::Error) -> ExitCode {
    let named = |kind| usage.get(kind).map(ToString::to_string).unwrap_or_default();
    let argument = named(ContextKind::InvalidArg);
    match usage.kind() {
        ErrorKind::DisplayVersion => drop(output::write(&format!("{}\n", stillroom::VERSION))),
        ErrorKind::UnknownArgument if argument.starts_with('-') => {
            stderr::note(&format!("error: unknown option '{argument}'"));
        }
        ErrorKind::InvalidSubcommand => {
            let command = named(ContextKind::InvalidSubcommand);
            stderr::note(&format!("error: unknown command '{command}'"));
        }
        _ => drop(usage.print()),
    }
    if usage.use_stderr() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// The whole second that is an age, such as `2w`, before `now`.
pub fn before(now: Time, age: &str) -> Result<Time> {
    const UNITS: [(char, i64); 4] = [('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let in_unit = |(unit, seconds): (char, i64)| {
        let count = whole_number(age.trim().to_lowercase().strip_suffix(unit)?)?;
        Some(i64::try_from(count).unwrap_or(i64::MAX).saturating_mul(seconds))
    };
    let seconds = UNITS.into_iter().find_map(in_unit).with_context(|| {
        format!("invalid duration \"{age}\" (expected digits and m, h, d or w, as in 30d)")
    })?;
    Ok(Time::from_timestamp(now.timestamp().saturating_sub(seconds).max(0), 0).unwrap_or(now))
}

pub fn limit(text: &str) -> Result<u64> {
    whole_number(text)
        .with_context(|| format!("invalid --limit \"{text}\" (expected a non-negative integer)"))
}

fn whole_number(text: &str) -> Option<u64> {
    let is_digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_digits.then(|| text.parse().unwrap_or(u64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_digits_and_one_unit() {
        let now = Time::from_timestamp(1_000_000, 500).unwrap();
        let seconds = |age| before(now, age).ok().map(|time| time.timestamp());
        assert_eq!(
            ["2m", "1W", "99999999999999999999d"].map(seconds),
            [999_880, 395_200, 0].map(Some)
        );
        assert_eq!(["d", "-1d", "1.5h", "3", "1y"].map(seconds), [None; 5]);
    }
}
