-- Times are nanoseconds since the Unix epoch.

-- The turns that have been folded into a wiki. These rows are also what commits their run.
CREATE TABLE captured_turns (
    turn TEXT PRIMARY KEY,
    run  TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Has its one row while sessions are captured as they end.
CREATE TABLE capture_switch (
    id           INTEGER PRIMARY KEY CHECK (id = 1),
    -- Codex's logs that last changed up to this time need no further look.
    idle_through INTEGER NOT NULL
) STRICT;

-- The sessions that wait to be captured.
CREATE TABLE ended_sessions (
    log      TEXT PRIMARY KEY,
    ended_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
