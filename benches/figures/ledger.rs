//! Queries over a large ledger.

use std::fs;

use anyhow::{Result, ensure};
use chrono::{Days, NaiveDate};
use serde_json::json;
use stillroom::spaced_json;

use crate::installation::{CLIENT, Installation};

const DAYS: u64 = 250;
const ROWS_PER_DAY: u64 = 400;
const ROWS_PER_SESSION: u64 = 20;

pub fn filter() -> Result<()> {
    let installation = Installation::new()?;
    let data = installation.home().join(".llm/ag-ledger/data");
    fs::create_dir_all(&data)?;
    for day in 0..DAYS {
        let date = "2026-01-01".parse::<NaiveDate>()? + Days::new(day);
        let rows = (day * ROWS_PER_DAY..(day + 1) * ROWS_PER_DAY).map(|number| row(date, number));
        fs::write(data.join(format!("ledger-{date}.md")), rows.collect::<String>())?;
    }
    let query = ["ledger", "filter", "--session", "session-2500"];
    let found = String::from_utf8(installation.run(CLIENT, &query, "")?)?.lines().count();
    ensure!(found as u64 == ROWS_PER_SESSION, "the filter found {found} rows");

    let floor = installation.process_floor()?;
    installation.time(100, &query, "")?.judge("filter --session, 100,000 rows", &floor, 15.0);
    Ok(())
}

fn row(date: NaiveDate, number: u64) -> String {
    let row = json!({
        "time": format!("{date} 12:00"),
        "workspace": "/home/dev/work/shop",
        "session": format!("session-{}", number / ROWS_PER_SESSION),
        "msg": format!("step {number}: {}", "checked the retry policy; ".repeat(8)),
    });
    spaced_json::to_string(&row) + "\n"
}
