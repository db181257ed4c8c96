-- Times are nanoseconds since the Unix epoch.

-- The latest jobs to have ended. Those that are queued or running live in memory.
CREATE TABLE jobs (
    id         INTEGER PRIMARY KEY,
    -- What was asked for, as JSON. It never holds a key.
    work       TEXT NOT NULL,
    origin     TEXT NOT NULL CHECK (origin IN ('command', 'schedule', 'hook', 'retry')),
    ending     TEXT NOT NULL CHECK (ending IN ('done', 'failed', 'cancelled', 'postponed')),
    error      TEXT,
    queued_at  INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL,
    -- A failure stands until the same work runs to its end again, or a person dismisses it.
    standing   INTEGER NOT NULL
) STRICT;

-- A schedule is due once its line has matched a time after `counted_from`, however often.
CREATE TABLE schedules (
    name         TEXT PRIMARY KEY,
    line         TEXT NOT NULL,
    counted_from INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The sessions that a Stop hook has queued for drawing.
CREATE TABLE stopped_sessions (
    log         TEXT PRIMARY KEY,
    stopped_at  INTEGER NOT NULL,
    -- Whether a full batch has been drawn since that stop.
    batch_drawn INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
