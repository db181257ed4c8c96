//! Charts as rows of cells. None of them needs its colours in order to be read.

use std::{collections::HashMap, iter};

use chrono::{Datelike, Days, NaiveDate, Weekday};
use indicatif::HumanCount;
use itertools::{EitherOrBoth, Itertools};

use super::{Cell, accent, blank, dim, good, plain, strong};

pub type Row = Vec<Cell>;

/// From a quiet day to one of the busiest.
const SHADES: [&str; 4] = ["░░", "▒▒", "▓▓", "██"];
const DAY_LABELS: [&str; 7] = ["Mon", "", "Wed", "", "Fri", "", "Sun"];
const MARGIN: usize = 4;
const MAX_BARS: usize = 5;

/// A column for each week from `first` to `last`, or for as many of the latest as fit.
pub fn calendar(
    counts: &HashMap<NaiveDate, u64>,
    first: NaiveDate,
    last: NaiveDate,
    width: usize,
) -> Vec<Row> {
    let mondays = iter::successors(Some(last.week(Weekday::Mon).first_day()), |monday| {
        monday.checked_sub_days(Days::new(7))
    });
    let mondays = mondays.take_while(|monday| *monday + Days::new(6) >= first);
    let mondays = mondays.take((width - MARGIN) / 2).sorted().collect_vec();
    // Shades go by rank, so that one long day does not wash all the others out.
    let ranking = counts.values().sorted().collect_vec();
    let cell = |day: NaiveDate| match counts.get(&day) {
        _ if day < first || day > last => blank(2),
        None => dim("·").fitted(2),
        Some(count) => {
            let rank = ranking.partition_point(|it| *it <= count);
            good(SHADES[(rank * SHADES.len() - 1) / ranking.len()])
        }
    };
    let row = |(label, offset): (&str, u64)| -> Row {
        let days = mondays.iter().map(|monday| cell(*monday + Days::new(offset)));
        [dim(label).fitted(MARGIN)].into_iter().chain(days).collect()
    };
    let mut months = vec![blank(MARGIN)];
    for (_, weeks) in &mondays.iter().chunk_by(|monday| monday.month()) {
        let weeks = weeks.collect_vec();
        let name = if weeks.len() > 1 { weeks[0].format("%b").to_string() } else { String::new() };
        months.push(dim(name).fitted(2 * weeks.len()));
    }
    let legend =
        vec![blank(MARGIN), dim("fewer").fitted(6), good(SHADES.concat()), blank(1), dim("more")];
    [months]
        .into_iter()
        .chain(DAY_LABELS.into_iter().zip(0..).map(row))
        .chain([Row::new(), legend])
        .collect()
}

/// The first few counts under a title, in rows of exactly `width` columns. With none, no rows.
pub fn bars(title: &str, counts: &[(&str, u64)], width: usize) -> Vec<Row> {
    let Some(largest) = counts.iter().map(|&(_, count)| count).max() else { return Vec::new() };
    let counts = &counts[..counts.len().min(MAX_BARS)];
    let digits = HumanCount(largest).to_string().len().max(5);
    let longest = counts.iter().map(|(name, _)| plain(name).width()).max().unwrap_or_default();
    let name_width = longest.max(14).min(width - digits - 11);
    let bar_width = width - name_width - digits - 3;
    let row = |&(name, count): &(&str, u64)| {
        let figure = plain(HumanCount(count).to_string());
        let lead = blank(1 + digits - figure.width());
        let bar = accent("━".repeat(scaled(count, largest, bar_width))).fitted(bar_width);
        vec![plain(name).fitted(name_width), lead, figure, blank(2), bar]
    };
    [vec![strong(title).fitted(width)]].into_iter().chain(counts.iter().map(row)).collect()
}

/// Two charts beside each other, the left of which is `width` wide.
pub fn beside(left: Vec<Row>, right: Vec<Row>, width: usize, gap: usize) -> Vec<Row> {
    let join = |pair: EitherOrBoth<Row>| {
        let (left, right) = pair.or_else(|| vec![blank(width)], Row::new);
        left.into_iter().chain([blank(gap)]).chain(right).collect()
    };
    left.into_iter().zip_longest(right).map(join).collect()
}

/// How many of `width` columns a count takes. Anything at all takes one.
pub fn scaled(count: u64, whole: u64, width: usize) -> usize {
    let columns = count.saturating_mul(width as u64).div_ceil(whole.max(1));
    usize::try_from(columns).map_or(width, |columns| columns.min(width))
}
