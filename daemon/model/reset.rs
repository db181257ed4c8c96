//! Reads when a usage limit lifts from the words in which an agent CLI reports it. Pure.

use std::sync::LazyLock;

use chrono::{Datelike, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use regex::Regex;

/// As in "resets 1:23pm", "resets Oct 9 at 10am" and "try again at Oct 9th, 2026 3:14 PM".
static RESET: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix) (?: resets (?:\ at)? | again\ at ) \s
        (?: (?<month>[a-z]{3,9}) \s (?<day>\d{1,2}) [a-z]{0,2} ,? \s (?: \d{4} ,? \s | at \s )? )?
        (?<hour>\d{1,2}) (?: : (?<minute>\d\d) )? \s? (?<half>[ap]) m";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Returns the end of the next minute that fits what `message` names. The CLIs print local time.
pub fn named_in(message: &str, now: NaiveDateTime) -> Option<NaiveDateTime> {
    let found = RESET.captures(message)?;
    let number = |name| found.name(name).and_then(|digits| digits.as_str().parse::<u32>().ok());
    let afternoon = if found["half"].eq_ignore_ascii_case("p") { 12 } else { 0 };
    let hour = number("hour")? % 12 + afternoon;
    let time = NaiveTime::from_hms_opt(hour, number("minute").unwrap_or(0), 0)?;
    let dates = match found.name("month") {
        Some(month) => {
            let (month, day) = (month.as_str().parse::<Month>().ok()?, number("day")?);
            [now.year(), now.year() + 1]
                .map(|year| NaiveDate::from_ymd_opt(year, month.number_from_month(), day))
        }
        None => [Some(now.date()), now.date().succ_opt()],
    };
    let ends = dates.into_iter().flatten().map(|date| date.and_time(time) + TimeDelta::minutes(1));
    // No limit lasts longer than a month: a date further off is one that has just passed.
    ends.filter(|&end| end > now).find(|&end| end - now < TimeDelta::days(32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wording_gives_the_next_such_time() {
        let at = |text| NaiveDateTime::parse_from_str(text, "%F %R").unwrap();
        for (message, end) in [
            ("5-hour limit · resets 1:23pm (UTC)", Some("2026-12-30 13:24")),
            ("You've hit your limit · resets 12am", Some("2026-12-31 00:01")),
            ("Weekly limit · resets Jan 2 at 10am (Asia/Tokyo)", Some("2027-01-02 10:01")),
            ("You’ve hit your usage limit. Try again at 9:05 AM.", Some("2026-12-31 09:06")),
            ("or try again at Dec 31st, 2026 3:14 PM.", Some("2026-12-31 15:15")),
            ("resets Dec 30, 11am", None),
            ("resets 1:99pm", None),
            ("Quota exceeded.", None),
        ] {
            assert_eq!(named_in(message, at("2026-12-30 12:00")), end.map(at), "{message}");
        }
    }
}
