//! The values of `--from` and `--to`. Each takes one or two words, and any more are keywords.

use chrono::{Local, NaiveDate, NaiveDateTime, NaiveTime};
use stillroom::time::Time;

/// How a row spells its time. Such strings sort as their times do.
const ROW_TIME: &str = "%Y-%m-%d %H:%M";

const LAST_MINUTE: NaiveTime = NaiveTime::from_hms_opt(23, 59, 0).expect("a valid time");

/// Inclusive bounds, spelled as a row's time is. An empty one is off.
#[derive(Debug, PartialEq, Eq)]
pub struct Period {
    pub from: String,
    pub to: String,
    /// The words after either bound.
    pub keywords: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadPeriod {
    #[error("Invalid time '{0}'. Use 'YYYY-MM-DD' or 'YYYY-MM-DD HH:MM'.")]
    Time(String),
    #[error("--from cannot be later than --to.")]
    Order,
}

impl Period {
    pub fn parse(from: &[String], to: &[String]) -> Result<Self, BadPeriod> {
        let (from, after_from) = bound(from, NaiveTime::MIN)?;
        let (to, after_to) = bound(to, LAST_MINUTE)?;
        if !to.is_empty() && from > to {
            return Err(BadPeriod::Order);
        }
        Ok(Self { from, to, keywords: [after_from, after_to].concat() })
    }
}

pub fn row_time(time: Time) -> String {
    time.with_timezone(&Local).format(ROW_TIME).to_string()
}

/// Splits words into a bound and the rest. A bare date is taken at `clock`.
fn bound(words: &[String], clock: NaiveTime) -> Result<(String, &[String]), BadPeriod> {
    // A mistyped time of day must be an error, and not a keyword that finds nothing.
    let has_clock = words.get(1).is_some_and(|word| {
        word.starts_with(|first: char| first.is_ascii_digit()) && word.contains(':')
    });
    let (own, rest) = words.split_at(words.len().min(1 + usize::from(has_clock)));
    match own.join(" ").trim() {
        "" => Ok((String::new(), rest)),
        text => match time(text, clock) {
            Some(time) => Ok((time.format(ROW_TIME).to_string(), rest)),
            None => Err(BadPeriod::Time(words.join(" "))),
        },
    }
}

fn time(text: &str, clock: NaiveTime) -> Option<NaiveDateTime> {
    // chrono would take `26-3-1` for the year 26.
    text.get(..4).filter(|year| year.bytes().all(|byte| byte.is_ascii_digit()))?;
    let date = || Some(NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()?.and_time(clock));
    NaiveDateTime::parse_from_str(text, ROW_TIME).ok().or_else(date)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(from: &str, to: &str) -> Result<Period, BadPeriod> {
        let words = |line: &str| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
        Period::parse(&words(from), &words(to))
    }

    #[test]
    fn words_after_a_bound_are_keywords() {
        let period = parse("2026-3-1 9:05 fare", "2026-3-1 500 error").unwrap();
        assert_eq!([period.from, period.to], ["2026-03-01 09:05", "2026-03-01 23:59"]);
        assert_eq!(period.keywords, ["fare", "500", "error"]);
    }

    #[test]
    fn a_bad_time_is_quoted_whole() {
        for bad in ["last week", "26-3-1", "2026-02-30", "2026-03-01 24:00", "2026-03-01 9:00:00"] {
            assert_eq!(parse(bad, ""), Err(BadPeriod::Time(bad.into())));
        }
    }
}
