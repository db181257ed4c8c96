//! Instants: on the wire, and as text.

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, SecondsFormat, Utc};

pub type Time = DateTime<Utc>;

pub fn to_wire(time: Time) -> prost_types::Timestamp {
    let nanos = time.timestamp_subsec_nanos().min(999_999_999).cast_signed();
    prost_types::Timestamp { seconds: time.timestamp(), nanos }
}

pub fn from_wire(time: prost_types::Timestamp) -> Option<Time> {
    Time::from_timestamp(time.seconds, time.nanos.try_into().ok()?)
}

/// RFC 3339 in UTC without trailing zeros, as knowbrew writes it.
pub fn format(time: Time) -> String {
    let full = time.to_rfc3339_opts(SecondsFormat::Nanos, true);
    format!("{}Z", full.trim_end_matches('Z').trim_end_matches('0').trim_end_matches('.'))
}

/// Reads RFC 3339, or a local date with or without a time, as people and date pickers write them.
pub fn parse(text: &str) -> Option<Time> {
    const LOCAL: [&str; 4] =
        ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M"];
    let text = text.trim();
    // The strict parser is several times faster, and logs have a time on every line.
    if let Ok(time) = DateTime::parse_from_rfc3339(text).or_else(|_| text.parse()) {
        return Some(time.to_utc());
    }
    let with_time = LOCAL.iter().find_map(|form| NaiveDateTime::parse_from_str(text, form).ok());
    from_local(with_time.or_else(|| Some(text.parse::<NaiveDate>().ok()?.into()))?)
}

/// A wall-clock time that a daylight-saving change skipped is taken as the hour after.
pub fn from_local(time: NaiveDateTime) -> Option<Time> {
    let exact = |time: NaiveDateTime| time.and_local_timezone(Local).earliest();
    Some(exact(time).or_else(|| exact(time + chrono::TimeDelta::hours(1)))?.to_utc())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailing_zeros_are_dropped_from_the_fraction_only() {
        for (written, shown) in [
            ("2026-11-09T11:11:00.010Z", "2026-11-09T11:11:00.01Z"),
            ("2026-11-09T11:10:00.000Z", "2026-11-09T11:10:00Z"),
            ("2026-11-09T13:10:00+02:00", "2026-11-09T11:10:00Z"),
        ] {
            assert_eq!(format(parse(written).unwrap()), shown);
        }
    }

    #[test]
    fn a_bare_date_is_its_local_midnight() {
        assert_eq!(parse("2026-12-26").unwrap(), parse("2026-12-26T00:00").unwrap());
        assert_eq!(parse("01/02/2026"), None);
    }
}
