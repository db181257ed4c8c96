//! Tells a turn from its copies in forks and imports. Of all that hold the same message, one counts:
//! the same one whichever log is read first, and the next once that is gone.

use sqlx::{AssertSqlSafe, SqliteConnection, types::Json};

use crate::store::{Store, history::turns::Key};

/// Each turn with a key in the JSON list `?1`, as `this`, and each turn that it may be a copy of.
///
/// An unmarked copy has its original's id and time. A marked one may have been stamped anew.
const ORIGINALS: &str = "
    SELECT this.key AS this, other.key AS other FROM json_each(?1)
    CROSS JOIN turns AS this ON this.key = value AND NOT this.copied
    CROSS JOIN turns AS other INDEXED BY turns_by_time ON other.at = this.at
        AND other.turn_id = this.turn_id AND other.gist = this.gist AND other.session <> this.session
    UNION ALL
    SELECT this.key, other.key FROM json_each(?1)
    CROSS JOIN turns AS this ON this.key = value AND this.copied
    CROSS JOIN turns AS other ON other.gist = this.gist AND other.session <> this.session
        AND (other.turn_id = this.turn_id OR other.session = this.parent_session OR this.started_by = 'import')";

/// The turns that may be copies of those with a key in `?1`.
const COPIES: &str = "
    SELECT other.key FROM json_each(?1) CROSS JOIN turns AS this ON this.key = value
    CROSS JOIN turns AS other INDEXED BY turns_by_time ON other.at = this.at
        AND other.turn_id = this.turn_id AND other.gist = this.gist AND other.session <> this.session
    UNION
    SELECT other.key FROM json_each(?1) CROSS JOIN turns AS this ON this.key = value
    CROSS JOIN turns AS other INDEXED BY turns_marked_as_copies ON other.gist = this.gist AND other.copied
        AND other.session <> this.session
        AND (other.turn_id = this.turn_id OR other.parent_session = this.session OR other.started_by = 'import')";

/// Notes that the log marks these turns as copies from a session.
pub async fn mark(
    db: &mut SqliteConnection,
    turns: &[Key],
    parent: Option<&str>,
) -> sqlx::Result<()> {
    let query = sqlx::query(
        "UPDATE turns SET copied = 1, parent_session = ? WHERE key IN (SELECT value FROM json_each(?))",
    );
    query.bind(parent).bind(Json(turns)).execute(&mut *db).await?;
    assign_roles(db, turns).await
}

/// Settles the roles of turns that are new, and of their twins.
pub async fn after_adding(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    if turns.is_empty() {
        return Ok(());
    }
    let twins: Vec<Key> = sqlx::query_scalar(COPIES).bind(Json(turns)).fetch_all(&mut *db).await?;
    assign_roles(db, &[turns, &twins].concat()).await
}

/// Lets a copy take the place of an original that is gone.
pub async fn after_erasing(db: &mut SqliteConnection) -> sqlx::Result<()> {
    let copies = sqlx::query_scalar("SELECT key FROM turns WHERE role = 'copy'");
    let copies: Vec<Key> = copies.fetch_all(&mut *db).await?;
    assign_roles(db, &copies).await
}

/// The ids of the turns that are only copies of these.
pub async fn of(store: &Store, turns: &[Key]) -> sqlx::Result<Vec<String>> {
    let sql = format!("SELECT id FROM turns WHERE role = 'copy' AND key IN ({COPIES})");
    sqlx::query_scalar(AssertSqlSafe(sql)).bind(Json(turns)).fetch_all(store.reader()).await
}

/// A marked copy yields to any other, and a known child to its parent. Then the older log wins.
async fn assign_roles(db: &mut SqliteConnection, turns: &[Key]) -> sqlx::Result<()> {
    let sql = format!(
        "WITH originals AS (
             SELECT pair.this AS key, min(other.session) AS session FROM ({ORIGINALS}) AS pair
             CROSS JOIN turns AS this ON this.key = pair.this CROSS JOIN logs AS our ON our.id = this.log
             CROSS JOIN turns AS other ON other.key = pair.other CROSS JOIN logs AS their ON their.id = other.log
             WHERE other.role <> 'delegated' AND
                 (other.copied, other.parent_session IS this.session, coalesce(their.began_at, 0), their.born_at, other.session)
                 < (this.copied, this.parent_session IS other.session, coalesce(our.began_at, 0), our.born_at, this.session)
             GROUP BY 1
         )
         UPDATE turns SET role = due.role, parent_session = coalesce(parent_session, due.parent)
         FROM (
             SELECT turns.key, originals.session AS parent,
                 iif(originals.key IS NOT NULL, 'copy', iif(started_by = 'person', 'own', 'automatic')) AS role
             FROM json_each(?1) CROSS JOIN turns ON turns.key = value LEFT JOIN originals ON originals.key = value
         ) AS due
         WHERE turns.key = due.key AND turns.role NOT IN ('delegated', due.role)"
    );
    sqlx::query(AssertSqlSafe(sql)).bind(Json(turns)).execute(db).await.map(drop)
}
