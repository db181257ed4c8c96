-- Logs that last changed up to this time are not captured for being quiet. It does not move.
ALTER TABLE capture_switch RENAME COLUMN idle_through TO on_since;

-- The logs that have been queued for being quiet, and how large each was then.
CREATE TABLE quiet_logs (
    log  TEXT PRIMARY KEY,
    size INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
