//! The days that a question names, as in "on 7 May", "in March 2026" or "last week". Pure.

use std::ops::Range;

use chrono::{Datelike, Days, Month, Months, NaiveDate};

/// What happened on a day is often talked about in the next few.
const AFTERMATH: Days = Days::new(3);
/// A date without a year stands for that date in each of so many years.
const YEARS_BACK: i32 = 10;

/// `words` are folded, and split at all punctuation.
pub fn named(words: &[String], today: NaiveDate) -> Vec<Range<NaiveDate>> {
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let (mut rest, mut spans) = (&words[..], Vec::new());
    while !rest.is_empty() {
        let mut taken = 1;
        if let Some((date, length)) = Date::at_start_of(rest) {
            spans.extend(date.spans(today));
            taken = length;
        } else {
            spans.extend(relative(rest, today));
        }
        rest = &rest[taken..];
    }
    spans
}

fn relative(words: &[&str], today: NaiveDate) -> Option<Range<NaiveDate>> {
    let (monday, first) =
        (today - Days::new(today.weekday().num_days_from_monday().into()), today.with_day(1)?);
    Some(match words {
        ["today", ..] => today..today.succ_opt()?,
        ["yesterday", ..] => today.pred_opt()?..today,
        ["this", "week", ..] => monday..today.succ_opt()?,
        ["last", "week", ..] => monday - Days::new(7)..monday,
        ["this", "month", ..] => first..today.succ_opt()?,
        ["last", "month", ..] => first - Months::new(1)..first,
        _ => return None,
    })
}

/// A year, a month or a day.
struct Date {
    year: Option<i32>,
    month: Option<u32>,
    day: Option<u32>,
}

impl Date {
    /// Also returns how many words it took.
    fn at_start_of(words: &[&str]) -> Option<(Self, usize)> {
        let word = |at: usize| words.get(at).copied().unwrap_or_default();
        let year = |at| word(at).parse().ok().filter(|year| (1990..2100).contains(year));
        let month = |at| word(at).parse::<Month>().ok().map(|it| it.number_from_month());
        let day = |at| {
            let digits = word(at).trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']);
            digits.parse::<u32>().ok().filter(|day| (1..=31).contains(day))
        };
        let and_year = |month, day, at| {
            Some((Self { year: year(at), month, day }, at + usize::from(year(at).is_some())))
        };
        if year(0).is_some() {
            let month = day(1).filter(|&month| month <= 12 && word(1).len() == 2);
            let date = Self { year: year(0), month, day: month.and(day(2)) };
            Some((date, 1))
        } else if day(0).is_some() {
            let at = if word(1) == "of" { 2 } else { 1 };
            and_year(Some(month(at)?), day(0), at + 1)
        } else if month(0).is_some() && day(1).is_some() {
            and_year(month(0), day(1), 2)
        } else if month(0).is_some() && year(1).is_some() {
            and_year(month(0), None, 1)
        } else if matches!(word(0), "in" | "of" | "during" | "last") && day(2).is_none() {
            // By themselves, "may" and "march" are verbs.
            and_year(Some(month(1)?), None, 2)
        } else {
            None
        }
    }

    fn spans(self, today: NaiveDate) -> impl Iterator<Item = Range<NaiveDate>> {
        let years = self.year.map_or(today.year() - YEARS_BACK..=today.year(), |year| year..=year);
        years.filter_map(move |year| {
            let start =
                NaiveDate::from_ymd_opt(year, self.month.unwrap_or(1), self.day.unwrap_or(1))?;
            let end = match (self.month, self.day) {
                (_, Some(_)) => start + Days::new(1),
                (Some(_), None) => start + Months::new(1),
                (None, None) => start + Months::new(12),
            };
            Some(start..end + AFTERMATH)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::words;

    #[test]
    fn dates_are_read_in_the_usual_spellings() {
        let today = NaiveDate::from_ymd_opt(2026, 6, 10).unwrap();
        for (text, latest) in [
            ("on 7 May, 2023", "2023-05-07..2023-05-11"),
            ("May 7th 2023?", "2023-05-07..2023-05-11"),
            ("the 7th of may", "2026-05-07..2026-05-11"),
            ("since 2023-05-07", "2023-05-07..2023-05-11"),
            ("in Dec 2023", "2023-12-01..2024-01-04"),
            ("in March", "2026-03-01..2026-04-04"),
            ("in 2023", "2023-01-01..2024-01-04"),
            ("last week", "2026-06-01..2026-06-08"),
            ("yesterday", "2026-06-09..2026-06-10"),
            ("it may fail on port 8080", ""),
            ("30 February 2023", ""),
        ] {
            let words: Vec<_> = words::split(text).map(|word| word.folded()).collect();
            let found = named(&words, today).pop().map(|span| format!("{span:?}"));
            assert_eq!(found.unwrap_or_default(), latest, "{text}");
        }
    }
}
