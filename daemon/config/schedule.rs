//! The `[schedule]` keys, and what a cron line means. Pure.

use std::{str::FromStr, time::Duration};

use chrono::{SubsecRound, TimeDelta, TimeZone};
use croner::{
    Cron,
    parser::{CronParser, Seconds},
};
use serde::{Deserialize, Deserializer, de::Error};
use stillroom::time::Time;

use super::tables::positive_duration;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    #[serde(deserialize_with = "line_or_off")]
    pub sync: Option<CronLine>,
    #[serde(deserialize_with = "line_or_off")]
    pub draw: Option<CronLine>,
    #[serde(deserialize_with = "line_or_off")]
    pub brew: Option<CronLine>,
    #[serde(deserialize_with = "line_or_off")]
    pub distill: Option<CronLine>,
    /// How long a session must be quiet before the turns that its Stop hook queued are drawn.
    #[serde(deserialize_with = "positive_duration")]
    pub session_pause: Duration,
}

impl Default for Schedule {
    fn default() -> Self {
        // Jobs that are due together run in the pipeline's order, so one line serves for all.
        let hourly: Option<CronLine> = "0 * * * *".parse().ok();
        Self {
            sync: hourly.clone(),
            draw: hourly.clone(),
            brew: hourly.clone(),
            distill: hourly,
            session_pause: Duration::from_mins(5),
        }
    }
}

/// Five fields, as in a crontab. With both a day of the month and a weekday, either will do.
#[derive(Clone, Debug)]
pub struct CronLine {
    text: String,
    cron: Cron,
}

impl CronLine {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The first instant after `after` at which the clocks of `zone` match.
    ///
    /// A time that daylight saving skips counts an hour later, and one that it repeats counts once.
    pub fn next_after(&self, after: Time, zone: &impl TimeZone) -> Option<Time> {
        // croner is given a clock without a zone: in a repeated hour, it can answer with the past.
        let clock = after.with_timezone(zone).naive_local().and_utc().trunc_subsecs(0);
        let instant = |clock: Time| {
            let found = zone.from_local_datetime(&clock.naive_utc());
            Some(found.clone().earliest()?.min(found.latest()?).to_utc())
        };
        self.cron
            .iter_after(clock)
            .filter_map(|clock| instant(clock).or_else(|| instant(clock + TimeDelta::hours(1))))
            .find(|&next| next > after)
    }
}

impl FromStr for CronLine {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).build();
        let cron = parser.parse(text).map_err(|error| match text.split_whitespace().count() {
            5 => error.to_string().trim_end_matches('.').to_owned(),
            _ => "it does not have five fields".to_owned(),
        })?;
        cron.find_next_occurrence(&Time::UNIX_EPOCH, true).map_err(|_| "no date matches it")?;
        Ok(Self { text: text.trim().to_owned(), cron })
    }
}

fn line_or_off<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<CronLine>, D::Error> {
    let text = String::deserialize(deserializer)?;
    (text != "off").then(|| text.parse()).transpose().map_err(|reason| {
        D::Error::custom(format!(
            r#"this is not a cron line: {reason}. Give minute, hour, day, month and weekday, as in "0 * * * *", or "off"."#
        ))
    })
}

#[cfg(test)]
mod tests {
    use chrono::Utc;
    use chrono_tz::America::New_York;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn next(line: &str, after: &str, zone: &impl TimeZone) -> String {
        let next = line.parse::<CronLine>().unwrap().next_after(after.parse().unwrap(), zone);
        next.unwrap().with_timezone(zone).fixed_offset().format("%m-%d %H:%M%:z").to_string()
    }

    #[test]
    fn a_day_of_the_month_or_a_weekday_will_do() {
        // 1 June 2026 is a Monday.
        assert_eq!(next("0 9 3 * fri", "2026-06-01T00:00:00Z", &Utc), "06-03 09:00+00:00");
        assert_eq!(next("0 9 3 * fri", "2026-06-03T09:00:00Z", &Utc), "06-05 09:00+00:00");
    }

    #[test]
    fn daylight_saving_neither_shifts_nor_skips_nor_repeats_a_run() {
        for (line, after, expected) in [
            ("0 9 * * *", "2026-03-07T09:00:00-05:00", "03-08 09:00-04:00"),
            ("30 2 * * *", "2026-03-07T02:30:00-05:00", "03-08 03:30-04:00"),
            ("30 1 * * *", "2026-11-01T00:00:00-04:00", "11-01 01:30-04:00"),
            ("30 1 * * *", "2026-11-01T01:10:00-05:00", "11-02 01:30-05:00"),
        ] {
            assert_eq!(next(line, after, &New_York), expected);
        }
    }

    #[test]
    fn what_is_not_a_crontab_line_is_refused() {
        for text in ["", "hourly", "0 0 * * * *", "61 * * * *", "*/0 * * * *", "0 0 30 2 *"] {
            assert!(text.parse::<CronLine>().is_err(), "{text}");
        }
        assert!("@daily".parse::<CronLine>().is_ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_next_run_is_on_a_minute_and_soon_after_around_a_clock_change(
            change in prop::sample::select(&["2026-03-08T07:00:00Z", "2026-11-01T06:00:00Z"][..]),
            milliseconds in -7_200_000..7_200_000_i64,
            step in 1..60,
        ) {
            let after = change.parse::<Time>().unwrap() + TimeDelta::milliseconds(milliseconds);
            let line: CronLine = format!("*/{step} * * * *").parse().unwrap();
            let next = line.next_after(after, &New_York).unwrap();
            prop_assert!(after < next && next <= after + TimeDelta::hours(2));
            prop_assert_eq!(next.timestamp_millis() % 60_000, 0);
        }
    }
}
