-- Times are nanoseconds since the Unix epoch. Lists are JSON arrays.

-- How far each log has been read. A row commits together with the turns it covers.
CREATE TABLE logs (
    id             INTEGER PRIMARY KEY,
    path           TEXT NOT NULL UNIQUE,
    agent          TEXT NOT NULL,
    -- The file as it stood when it was last read.
    inode          INTEGER NOT NULL,
    size           INTEGER NOT NULL,
    modified_ns    INTEGER NOT NULL,
    caught_up      INTEGER NOT NULL,
    parser_version INTEGER NOT NULL,
    -- Counts the readings from the start. Turns of an earlier one go when the end is reached.
    pass           INTEGER NOT NULL,
    -- The session of the first turn. Logs that share one may be copies of each other.
    first_session  TEXT,
    began_at       INTEGER,
    born_at        INTEGER NOT NULL,
    skipped_lines  INTEGER NOT NULL,
    first_skipped  INTEGER,
    error          TEXT,
    offset         INTEGER NOT NULL,
    lines          INTEGER NOT NULL,
    fingerprint    TEXT NOT NULL,
    parser         TEXT NOT NULL
) STRICT;

-- A turn is known from a log, from a feedstock in the vault, or from both.
CREATE TABLE turns (
    key            INTEGER PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    agent          TEXT NOT NULL,
    session        TEXT NOT NULL,
    turn_id        TEXT NOT NULL,
    at             INTEGER NOT NULL,

    -- From the log. 'copy' is a fork's unmarked repeat of its parent's turn.
    log            INTEGER REFERENCES logs,
    pass           INTEGER,
    role           TEXT CHECK (role IN ('own', 'delegated', 'copy')),
    position       INTEGER,
    changed_at     INTEGER,
    -- When the turn counts as finished: at once, or after its log has been idle.
    settled_at     INTEGER,
    cut_short      INTEGER NOT NULL DEFAULT 0,
    session_cwd    TEXT,
    parent_session TEXT,
    cwd            TEXT,
    repo           TEXT,
    repo_root      TEXT,
    branch         TEXT,

    -- From the feedstock.
    note           TEXT,
    drafted_at     INTEGER,
    extracted_at   INTEGER,
    types          TEXT NOT NULL DEFAULT '[]',
    summary        TEXT NOT NULL DEFAULT '',

    -- The dialogue stands last, so that reading the columns above never follows overflow pages.
    prompt         TEXT NOT NULL DEFAULT '',
    answer         TEXT,
    inputs         TEXT NOT NULL DEFAULT '[]',
    files          TEXT NOT NULL DEFAULT '[]',
    commands       TEXT NOT NULL DEFAULT '[]'
) STRICT;

CREATE INDEX turns_by_time ON turns (at, position, role, settled_at, note);
CREATE INDEX turns_by_session ON turns (session, agent, role, at);
CREATE INDEX turns_by_log ON turns (log, position, pass);
CREATE INDEX turns_by_note ON turns (note) WHERE note IS NOT NULL;
CREATE INDEX turns_copied ON turns (parent_session) WHERE role = 'copy';
CREATE INDEX turns_undrawn ON turns (at, settled_at) WHERE role = 'own' AND extracted_at IS NULL;

-- Its rowid is `turns.key`. It is fed prepared text, so it cannot share that table's content.
CREATE VIRTUAL TABLE turns_text USING fts5 (
    summary, prompt, answer, actions,
    content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);

CREATE TRIGGER turns_text_follows AFTER DELETE ON turns BEGIN
    DELETE FROM turns_text WHERE rowid = old.key;
END;

CREATE TABLE stages (
    name          TEXT PRIMARY KEY,
    last_success  INTEGER,
    last_error    TEXT,
    last_error_at INTEGER
) STRICT;
