//! The values that the flags of many commands take: counts and times.

use std::num::NonZeroU32;

use anyhow::{Result, ensure};
use chrono::{NaiveDate, TimeDelta, Utc};
use stillroom::time::{self, Time};

pub fn count(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "expected a whole number, 1 or more")
}

const EXPECTED: &str =
    "expected a date (2026-03-01), a time (2026-03-01T09:30) or an age (90m, 7d, 2w)";

/// A bare date means the start of that day.
pub fn first_instant(text: &str) -> Result<Time, &'static str> {
    time::parse(text).or_else(|| age(text, Utc::now())).ok_or(EXPECTED)
}

/// A bare date means the end of that day.
pub fn last_instant(text: &str) -> Result<Time, &'static str> {
    end_of_day(text).map_or_else(|| first_instant(text), Ok)
}

pub fn check_order(since: Option<Time>, until: Option<Time>) -> Result<()> {
    let in_order = since.zip(until).is_none_or(|(since, until)| since <= until);
    ensure!(in_order, "--since is later than --until, so nothing can match");
    Ok(())
}

fn age(text: &str, now: Time) -> Option<Time> {
    now.checked_sub_signed(TimeDelta::from_std(humantime::parse_duration(text).ok()?).ok()?)
}

fn end_of_day(text: &str) -> Option<Time> {
    let next_day = text.trim().parse::<NaiveDate>().ok()?.succ_opt()?;
    time::from_local(next_day.into())?.checked_sub_signed(TimeDelta::nanoseconds(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_counts_back_from_now() {
        let now = time::parse("2026-03-15T12:00:00Z").unwrap();
        assert_eq!(age("1h30m", now), time::parse("2026-03-15T10:30:00Z"));
        assert_eq!(age("2w", now), time::parse("2026-03-01T12:00:00Z"));
        assert_eq!(age("999999999y", now), None);
    }

    #[test]
    fn an_upper_bound_takes_in_the_whole_day() {
        let bound = last_instant("2026-03-01").unwrap();
        assert!(first_instant("2026-03-01T23:59:59").unwrap() < bound);
        assert!(bound < first_instant("2026-03-02").unwrap());
        assert_eq!(last_instant("yesterday"), Err(EXPECTED));
    }
}
