-- Model tokens by local day and stage. A call is charged its estimate before it is made, so one
-- that a crash cut short still counts.
CREATE TABLE spend (
    day    TEXT    NOT NULL,
    stage  TEXT    NOT NULL,
    calls  INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (day, stage)
) STRICT, WITHOUT ROWID;

-- Backends whose provider said that a usage limit is reached.
CREATE TABLE pauses (
    backend TEXT PRIMARY KEY,
    until   INTEGER NOT NULL,
    reason  TEXT    NOT NULL
) STRICT, WITHOUT ROWID;

-- Turns that a model fails on while it answers for others.
CREATE TABLE parked (
    turn   TEXT PRIMARY KEY,
    stage  TEXT    NOT NULL,
    reason TEXT    NOT NULL,
    at     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
