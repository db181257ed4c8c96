//! What SQLite itself must get right: its version, and the triggers of the schema.

use super::*;

#[tokio::test]
async fn sqlite_is_past_the_wal_corruption_bug() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).await.unwrap();
    let version: String =
        sqlx::query_scalar("SELECT sqlite_version()").fetch_one(store.reader()).await.unwrap();
    assert!(semver::Version::parse(&version).unwrap() > semver::Version::new(3, 51, 2));
}

/// Each takes a turn's number, a role and a time.
const CHANGES: [&str; 6] = [
    "INSERT INTO turns (id, agent, session, turn_id, role, at) VALUES (?1, ?1 % 2, ?1 % 3, '', ?2, ?3)
     ON CONFLICT DO UPDATE SET role = ?2, at = ?3",
    "UPDATE turns SET role = ?2, at = ?3 WHERE session = CAST(?1 % 3 AS TEXT)",
    "UPDATE turns SET extracted_at = iif(?2 IS NULL, NULL, ?3) WHERE id = ?1",
    "UPDATE turns SET rewound = ?3 % 2, role = ?2 WHERE id = ?1",
    "DELETE FROM turns WHERE id = ?1 AND (?2, ?3) IS NOT (NULL, NULL)",
    "DELETE FROM turns WHERE session = CAST(?1 % 3 AS TEXT) AND role IS ?2 AND at < ?3",
];

#[tokio::test]
async fn totals_and_the_times_of_claims_follow_any_change_to_turns() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).await.unwrap();
    let mut db = store.write().await.unwrap();
    let claim = r#"INSERT INTO vault_notes VALUES ('c.md', 'knowledge', 0, 0, 0, 'c', NULL, '{"feedstocks": ["1", "2"]}');
        INSERT INTO claims VALUES (1, 'c', 'c.md', '', '', '', 0, NULL, 0, '', '[]', '["1", "2"]', '')"#;
    sqlx::query(claim).execute(&mut *db).await.unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1_000 {
        let change = CHANGES[random.usize(..10).saturating_sub(4)];
        let role = random.choice([None, Some("own"), Some("own"), Some("copy")]).unwrap();
        let query = sqlx::query(change).bind(random.u8(..12)).bind(role).bind(random.u8(..));
        query.execute(&mut *db).await.unwrap();
        let compared = sqlx::query_as(
            "SELECT (SELECT json_array(turns, own_turns, undrawn, sessions, said_at) FROM totals, claims),
                 json_array(count(*), count(*) FILTER (WHERE role = 'own'), count(*) FILTER (WHERE is_undrawn),
                     count(DISTINCT agent || session) FILTER (WHERE role IS NOT NULL),
                     max(at) FILTER (WHERE id IN ('1', '2')))
             FROM turns",
        );
        let (kept, counted): (String, String) = compared.fetch_one(&mut *db).await.unwrap();
        assert_eq!(kept, counted, "{change}");
    }
}
