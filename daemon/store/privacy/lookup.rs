//! Narrows the search for what some rules cover, so that it need not read all of history.

use sqlx::{QueryBuilder, Sqlite, types::Json};

/// All that an index can find by these is looked at. The caller then tests each exactly.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    /// The starts of ids: of turns, of sessions, or of the sessions that those came from.
    pub ids: Vec<String>,
    /// The first and last nanosecond of each.
    pub periods: Vec<(i64, i64)>,
}

impl Lookup {
    pub fn of_ids(ids: Vec<String>) -> Self {
        Self { ids, periods: Vec::new() }
    }
}

/// Adds a condition on `turns` or `archived_turns`. With no lookup, every row meets it.
pub(in crate::store) fn push(sql: &mut QueryBuilder<Sqlite>, table: &str, lookup: Option<&Lookup>) {
    let Some(Lookup { ids, periods }) = lookup else {
        sql.push("true");
        return;
    };
    let join = format!(") CROSS JOIN {table} AS found ON found");
    sql.push("rowid IN (");
    for column in ["id", "session", "parent_session"] {
        sql.push("SELECT found.rowid FROM json_each(").push_bind(Json(ids));
        sql.push(format!(
            "{join}.{column} >= value AND found.{column} <= value || char(0x10ffff) UNION ALL "
        ));
    }
    sql.push("SELECT found.rowid FROM json_each(").push_bind(Json(periods));
    sql.push(format!("{join}.at BETWEEN value ->> 0 AND value ->> 1)"));
}
