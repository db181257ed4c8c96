-- The archive holds events. `store::upgrade` converts the rows of this table, and empties it.
CREATE TABLE unconverted_turns AS
SELECT archived_turns.*, agent, began_at, born_at, gone
FROM archived_turns JOIN archived_logs ON path = log;

DROP TABLE archived_turns;
DROP TABLE archived_logs;

CREATE TABLE archived_turns (
    id       TEXT PRIMARY KEY,
    log      TEXT NOT NULL,
    began_at INTEGER,
    born_at  INTEGER NOT NULL,
    -- Whether no log has the turn any more, so that this is the only copy.
    gone     INTEGER NOT NULL,
    -- A `TurnHead`, as JSON.
    head     TEXT NOT NULL,
    -- Copied from the head, for `forget` to look turns up by.
    session        TEXT NOT NULL,
    parent_session TEXT,
    at             INTEGER NOT NULL
) STRICT;

CREATE INDEX archived_turns_by_session ON archived_turns (session);
CREATE INDEX archived_turns_by_parent ON archived_turns (parent_session) WHERE parent_session IS NOT NULL;
CREATE INDEX archived_turns_by_time ON archived_turns (at);

-- The columns mean what they do in the index's `events`.
CREATE TABLE archived_events (
    turn  TEXT NOT NULL REFERENCES archived_turns ON DELETE CASCADE,
    first INTEGER NOT NULL,
    data  BLOB NOT NULL,
    PRIMARY KEY (turn, first)
) STRICT;
