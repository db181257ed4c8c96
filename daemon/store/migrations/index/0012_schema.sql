-- The whole index. It is derived, so it is never migrated: to change it, edit this file and raise
-- the number in its name. An index with a lower number is rebuilt.
--
-- Times are nanoseconds since the Unix epoch. Lists are JSON arrays.

-- ---- History ----

-- How far each log has been read. A row commits together with the events it covers.
CREATE TABLE logs (
    id              INTEGER PRIMARY KEY,
    path            TEXT NOT NULL UNIQUE,
    agent           TEXT NOT NULL,
    -- The file as it stood when it was last read, and the cursor in it.
    inode           INTEGER NOT NULL,
    size            INTEGER NOT NULL,
    modified_ns     INTEGER NOT NULL,
    offset          INTEGER NOT NULL,
    lines           INTEGER NOT NULL,
    fingerprint     TEXT NOT NULL,
    caught_up       INTEGER NOT NULL,
    -- Whether the file has been deleted. Its turns are then kept by the archive.
    gone            INTEGER NOT NULL DEFAULT 0,
    version         INTEGER NOT NULL,
    -- Counts the readings from the start. A log known only from the archive has had none: -1.
    pass            INTEGER NOT NULL,
    -- Rises whenever events that were stored are taken back, so that the ledger starts over.
    revision        INTEGER NOT NULL,
    -- The first one. Logs that share it may be copies of each other.
    session         TEXT,
    -- The time of the first record, and when the file came to be, as near as can be told.
    began_at        INTEGER,
    born_at         INTEGER NOT NULL,
    -- The turns of the session's earlier logs are undone from this ordinal on.
    reverts_to      INTEGER,
    error           TEXT,
    errno           INTEGER,
    skipped_lines   INTEGER NOT NULL,
    first_skipped   INTEGER,
    -- How often a message or a turn passed its limit.
    cuts            INTEGER NOT NULL,
    -- How many records held text and were of a type that the format does not know, by that type.
    unknown_records TEXT NOT NULL,
    -- How many lines had been read when it last gave an event. 0 if it never has.
    last_event_line INTEGER NOT NULL,
    -- The parser's state at the cursor, as JSON.
    parser          TEXT NOT NULL
) STRICT;

-- These keep every sync, and every append, from reading the saved states of all logs.
CREATE INDEX logs_heads ON logs (
    modified_ns, path, agent, inode, size, offset, lines, fingerprint, caught_up, version, error, gone
);
CREATE INDEX logs_damaged ON logs (modified_ns) WHERE error IS NOT NULL OR skipped_lines > 0 OR cuts > 0;
CREATE INDEX logs_by_session ON logs (session, reverts_to);

-- A turn is known from a log, from a feedstock in the vault, or from both.
CREATE TABLE turns (
    key            INTEGER PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    agent          TEXT NOT NULL,
    session        TEXT NOT NULL,
    turn_id        TEXT NOT NULL,
    at             INTEGER NOT NULL,

    -- From the log: see `TurnHead` and `Filing`.
    log            INTEGER REFERENCES logs,
    pass           INTEGER,
    kept           INTEGER NOT NULL DEFAULT 0,
    version        INTEGER NOT NULL DEFAULT 0,
    event_count    INTEGER NOT NULL DEFAULT 0,
    role           TEXT CHECK (role IN ('own', 'automatic', 'delegated', 'copy')),
    started_by     TEXT NOT NULL DEFAULT 'person',
    position       INTEGER,
    ordinal        INTEGER,
    gist           INTEGER NOT NULL DEFAULT 0,
    changed_at     INTEGER,
    settled_at     INTEGER,
    headless       INTEGER NOT NULL DEFAULT 0,
    copied         INTEGER NOT NULL DEFAULT 0,
    rewound        INTEGER NOT NULL DEFAULT 0,
    cut_short      INTEGER NOT NULL DEFAULT 0,
    input_tokens   INTEGER NOT NULL DEFAULT 0,
    output_tokens  INTEGER NOT NULL DEFAULT 0,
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

    -- Computed, and not stored.
    place          TEXT AS (json_array(cwd, repo_root, repo)),
    is_undrawn     INTEGER AS (role IS 'own' AND extracted_at IS NULL AND NOT rewound),

    -- What its events come to, for lists. It stands last, so that reading the columns above never
    -- follows overflow pages.
    title          TEXT,
    prompt         TEXT NOT NULL DEFAULT '',
    -- Compressed.
    answer         BLOB,
    inputs         TEXT NOT NULL DEFAULT '[]'
) STRICT;

CREATE INDEX turns_by_time ON turns (at, position, role, settled_at, note);
CREATE INDEX turns_by_session ON turns (session, agent, role, at);
CREATE INDEX turns_by_parent ON turns (parent_session, role, at) WHERE parent_session IS NOT NULL;
CREATE INDEX turns_by_place ON turns (place, at);
CREATE INDEX turns_by_log ON turns (log, position, pass);
CREATE INDEX turns_by_note ON turns (note) WHERE note IS NOT NULL;
CREATE INDEX turns_by_gist ON turns (gist);
CREATE INDEX turns_marked_as_copies ON turns (gist) WHERE copied;
CREATE INDEX turns_that_are_copies ON turns (role) WHERE role = 'copy';
CREATE INDEX turns_undrawn ON turns (at, settled_at) WHERE is_undrawn;
CREATE INDEX turns_undrawn_by_log ON turns (log, settled_at, at, position, note) WHERE is_undrawn;
CREATE INDEX turns_unfinished ON turns (settled_at) WHERE settled_at > 0;
CREATE INDEX turns_headless ON turns (drafted_at) WHERE headless AND drafted_at IS NOT NULL;

-- Counts of `turns`, so that nobody has to scan it. There is one row.
CREATE TABLE totals (
    turns     INTEGER NOT NULL,
    own_turns INTEGER NOT NULL,
    undrawn   INTEGER NOT NULL,
    -- Those that a log has.
    sessions  INTEGER NOT NULL
) STRICT;

INSERT INTO totals VALUES (0, 0, 0, 0);

CREATE TRIGGER totals_follow_an_insert AFTER INSERT ON turns BEGIN
    UPDATE totals SET turns = turns + 1, own_turns = own_turns + (new.role IS 'own'),
        undrawn = undrawn + new.is_undrawn,
        sessions = sessions + (new.role IS NOT NULL) * NOT EXISTS (
            SELECT 1 FROM turns
            WHERE session = new.session AND agent = new.agent AND role IS NOT NULL AND key <> new.key
        );
END;

CREATE TRIGGER totals_follow_an_update AFTER UPDATE OF role, extracted_at, rewound ON turns
WHEN (new.role, new.is_undrawn) IS NOT (old.role, old.is_undrawn) BEGIN
    UPDATE totals SET own_turns = own_turns + (new.role IS 'own') - (old.role IS 'own'),
        undrawn = undrawn + new.is_undrawn - old.is_undrawn,
        sessions = sessions + ((new.role IS NOT NULL) - (old.role IS NOT NULL)) * NOT EXISTS (
            SELECT 1 FROM turns
            WHERE session = new.session AND agent = new.agent AND role IS NOT NULL AND key <> new.key
        );
END;

CREATE TRIGGER totals_follow_a_removal AFTER DELETE ON turns BEGIN
    UPDATE totals SET turns = turns - 1, own_turns = own_turns - (old.role IS 'own'),
        undrawn = undrawn - old.is_undrawn,
        sessions = sessions - (old.role IS NOT NULL) * NOT EXISTS (
            SELECT 1 FROM turns WHERE session = old.session AND agent = old.agent AND role IS NOT NULL
        );
END;

-- All text that is kept of a log: see `Part`. An append adds a row, and changes none.
CREATE TABLE events (
    turn  INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    first INTEGER NOT NULL,
    data  BLOB NOT NULL,
    PRIMARY KEY (turn, first)
) STRICT;

CREATE INDEX events_appended ON events (turn) WHERE first > 0;

-- The files that a turn's events name. `rank` only gives their order.
CREATE TABLE edits (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    path TEXT NOT NULL,
    rank INTEGER NOT NULL,
    PRIMARY KEY (turn, path)
) STRICT, WITHOUT ROWID;

-- The events that are looked up by themselves: commits, pull requests and task lists.
CREATE TABLE landmarks (
    turn    INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    -- Its place among the turn's events.
    number  INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    time    INTEGER NOT NULL,
    -- A commit's short hash, if git printed it, or a pull request's number.
    name    TEXT NOT NULL,
    -- A digest of a commit's subject.
    subject INTEGER,
    PRIMARY KEY (turn, number)
) STRICT, WITHOUT ROWID;

CREATE INDEX landmarks_by_name ON landmarks (kind, name);
CREATE INDEX landmarks_by_subject ON landmarks (subject, time) WHERE subject IS NOT NULL;

CREATE VIEW stored_turns AS
SELECT *, (SELECT json_group_array(path) FROM (SELECT path FROM edits WHERE turn = key ORDER BY rank)) AS files
FROM turns;

-- The turns that have changed since the archive copied them, and the first event that it lacks.
CREATE TABLE turns_to_archive (
    turn  INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    first INTEGER NOT NULL
) STRICT;

CREATE TRIGGER archive_follows_events AFTER INSERT ON events BEGIN
    INSERT INTO turns_to_archive VALUES (new.turn, new.first)
    ON CONFLICT DO UPDATE SET first = min(first, excluded.first);
END;

CREATE TRIGGER archive_follows_turns AFTER UPDATE OF changed_at, role, copied, rewound, kept, repo, repo_root ON turns
WHEN new.log IS NOT NULL BEGIN
    INSERT INTO turns_to_archive VALUES (new.key, new.event_count) ON CONFLICT DO NOTHING;
END;

CREATE TABLE stages (
    name          TEXT PRIMARY KEY,
    last_success  INTEGER,
    last_error    TEXT,
    last_error_at INTEGER
) STRICT;

-- What the index has been brought in line with. There is one row.
CREATE TABLE privacy (
    -- A digest of the `[privacy]` keys, empty if none is set.
    settings  TEXT NOT NULL,
    -- The number of rules in the durable `forgotten`, which only grows.
    forgotten INTEGER NOT NULL,
    -- Whether removed words may still lie in free pages, or in old segments of a text index.
    scrub_due INTEGER NOT NULL,
    -- `index.archive`. NULL has the next scan put back what only the archive holds.
    archive_on INTEGER
) STRICT;

INSERT INTO privacy VALUES ('', 0, 0, NULL);

-- A digest of each of those rules.
CREATE TABLE applied_rules (digest INTEGER PRIMARY KEY) STRICT;

-- ---- Vault ----

-- Every note of the vault but the masters, as it stands on disk.
CREATE TABLE vault_notes (
    path        TEXT PRIMARY KEY,
    folder      TEXT NOT NULL,
    inode       INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    -- Not unique: a conflict copy repeats it. A broken note keeps the one it last had.
    id          TEXT NOT NULL,
    problem     TEXT,
    -- The parsed note as JSON. A feedstock's content is in `turns` instead, unless it is withheld.
    content     TEXT
) STRICT;

-- The digest of the `[privacy]` keys that the notes were read under. With no row, none was set.
CREATE TABLE vault_privacy (settings TEXT NOT NULL) STRICT;

CREATE INDEX vault_notes_by_folder ON vault_notes (folder, path, inode, size, modified_ns, id, problem);
CREATE INDEX withheld_feedstocks ON vault_notes (id) WHERE folder = 'feedstocks' AND content IS NOT NULL;
CREATE INDEX vault_notes_broken ON vault_notes (path) WHERE problem IS NOT NULL;

CREATE INDEX vault_notes_renamed ON vault_notes (path, id)
    WHERE folder <> 'documents' AND substr(path, -length(id) - 4) <> '/' || id || '.md';

-- The claims once copies are set aside and the lifecycle is applied. A read-only vault can lag.
CREATE TABLE claims (
    key        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    path       TEXT NOT NULL,
    status     TEXT NOT NULL,
    subject    TEXT,
    type       TEXT NOT NULL,
    updated    INTEGER NOT NULL,
    -- The time of the newest turn that it cites, if any is known.
    said_at    INTEGER,
    -- See `ClaimKeys`.
    wording    INTEGER NOT NULL,
    digest     TEXT NOT NULL,
    names      TEXT NOT NULL,
    feedstocks TEXT NOT NULL,
    content    TEXT NOT NULL
) STRICT;

-- It has all that is read of many claims at once.
CREATE INDEX claims_by_status ON claims (status, subject, type, updated, id, said_at, digest, names);
CREATE INDEX claims_by_wording ON claims (wording, subject, status);
CREATE INDEX claims_by_subject ON claims (subject);

-- Which claims a note names as its predecessors or its successor. A claim's status follows from
-- those that it is linked with, so an edit is settled without reading the whole vault.
CREATE TABLE claim_links (
    path  TEXT NOT NULL,
    id    TEXT NOT NULL,
    other TEXT NOT NULL
) STRICT;

CREATE INDEX claim_links_by_path ON claim_links (path);
CREATE INDEX claim_links_by_id ON claim_links (id, other);
CREATE INDEX claim_links_by_other ON claim_links (other, id);
CREATE INDEX claim_notes_by_id ON vault_notes (id) WHERE folder = 'knowledge';
CREATE INDEX active_claims_by_subject ON claims (subject, id) WHERE status = 'active';

-- The feedstock ids that each note cites, also if it is a copy or is withheld.
CREATE TABLE citations (
    path  TEXT NOT NULL,
    claim TEXT NOT NULL,
    turn  TEXT NOT NULL,
    PRIMARY KEY (path, turn)
) STRICT, WITHOUT ROWID;

CREATE INDEX citations_by_turn ON citations (turn, claim);

CREATE TRIGGER claim_links_follow_a_write AFTER INSERT ON vault_notes
WHEN new.folder = 'knowledge' BEGIN
    DELETE FROM citations WHERE path = new.path;
    INSERT INTO citations SELECT new.path, new.id, value FROM json_each(new.content, '$.feedstocks');
    DELETE FROM claim_links WHERE path = new.path;
    INSERT INTO claim_links
    SELECT new.path, new.id, value FROM json_each(new.content, '$.supersedes')
    UNION ALL
    SELECT new.path, new.id, new.content ->> 'superseded_by'
    WHERE new.content ->> 'superseded_by' IS NOT NULL;
END;

CREATE TRIGGER claim_links_follow_a_removal AFTER DELETE ON vault_notes
WHEN old.folder = 'knowledge' BEGIN
    DELETE FROM citations WHERE path = old.path;
    DELETE FROM claim_links WHERE path = old.path;
END;

-- Inserting a turn's id here dates the claims that cite it afresh.
CREATE VIEW redated_turns (id) AS SELECT NULL;

CREATE TRIGGER claims_follow_their_turns INSTEAD OF INSERT ON redated_turns BEGIN
    UPDATE claims SET said_at = (
        SELECT max(at) FROM json_each(feedstocks) AS cited CROSS JOIN turns ON turns.id = cited.value
    ) WHERE id IN (SELECT claim FROM citations WHERE turn = new.id);
END;

CREATE TRIGGER redate_after_an_insert AFTER INSERT ON turns
WHEN EXISTS (SELECT 1 FROM citations WHERE turn = new.id) BEGIN
    INSERT INTO redated_turns VALUES (new.id);
END;

CREATE TRIGGER redate_after_an_update AFTER UPDATE OF at ON turns WHEN new.at <> old.at BEGIN
    INSERT INTO redated_turns VALUES (new.id);
END;

CREATE TRIGGER redate_after_a_removal AFTER DELETE ON turns BEGIN
    INSERT INTO redated_turns VALUES (old.id);
END;

-- What each session was given. It names items, and holds none of their text.
CREATE TABLE injections (
    key      INTEGER PRIMARY KEY,
    session  TEXT NOT NULL,
    -- Empty for the session's main thread. A subagent has a context of its own.
    subagent TEXT NOT NULL,
    cwd      TEXT NOT NULL,
    at       INTEGER NOT NULL,
    occasion TEXT NOT NULL,
    kind     TEXT NOT NULL,
    item     TEXT NOT NULL,
    -- A checksum of the item and its wording.
    edition  INTEGER NOT NULL,
    reason   TEXT NOT NULL,
    -- Whether the context that it went into still stands.
    in_context  INTEGER NOT NULL
) STRICT;

CREATE INDEX injections_by_session ON injections (session, subagent);
CREATE INDEX injections_by_time ON injections (at);

-- ---- Ledger ----

-- A request may name any ledger, so several can be indexed at once.
CREATE TABLE ledgers (
    id         INTEGER PRIMARY KEY,
    root       TEXT NOT NULL UNIQUE,
    -- Rows derived since the last closeout.
    unreported INTEGER NOT NULL DEFAULT 0
) STRICT;

-- When a set of source folders was last synced without a failure.
CREATE TABLE ledger_syncs (
    ledger  INTEGER NOT NULL REFERENCES ledgers,
    sources TEXT NOT NULL,
    at      INTEGER NOT NULL,
    PRIMARY KEY (ledger, sources)
) STRICT, WITHOUT ROWID;

-- How far each log has been turned into rows.
CREATE TABLE ledger_logs (
    ledger      INTEGER NOT NULL REFERENCES ledgers,
    path        TEXT NOT NULL,
    inode       INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    -- When to look again even if the log has not changed.
    due_at      INTEGER,
    -- The projection's state and place among the log's events, as JSON. Empty to start over.
    state       TEXT NOT NULL,
    -- The lines that an older index had covered. They give no more rows.
    inherited_lines INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (ledger, path)
) STRICT;

CREATE INDEX ledger_logs_by_path ON ledger_logs (path);

CREATE TRIGGER ledger_logs_follow_a_removal AFTER DELETE ON logs BEGIN
    DELETE FROM ledger_logs WHERE path = old.path;
END;

CREATE TRIGGER ledger_logs_follow_a_move AFTER UPDATE OF path, gone ON logs
WHEN new.gone OR new.path <> old.path BEGIN
    DELETE FROM ledger_logs WHERE path = old.path;
END;

-- How far each day file has been imported.
CREATE TABLE ledger_days (
    id          INTEGER PRIMARY KEY,
    ledger      INTEGER NOT NULL REFERENCES ledgers,
    name        TEXT NOT NULL,
    inode       INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    caught_up   INTEGER NOT NULL,
    offset      INTEGER NOT NULL,
    lines       INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,
    UNIQUE (ledger, name)
) STRICT;

-- Every line of a day file that is not blank. Rows get here only by way of the files.
CREATE TABLE ledger_rows (
    key         INTEGER PRIMARY KEY,
    day         INTEGER NOT NULL REFERENCES ledger_days ON DELETE CASCADE,
    line        INTEGER NOT NULL,
    -- The line's bytes in the file, and their CRC-32.
    start       INTEGER NOT NULL,
    length      INTEGER NOT NULL,
    checksum    INTEGER NOT NULL,
    -- Why the line is no row.
    problem     TEXT,
    -- Local wall-clock time, zero-padded.
    time        TEXT,
    session     TEXT,
    workspace   TEXT,
    kind        TEXT,
    agent       TEXT,
    mode        TEXT,
    parent      TEXT,
    skills      TEXT,
    -- Recognises a row that we derived, wherever its log has gone.
    identity    INTEGER,
    -- A digest of the log's file name, and the line in it.
    source_log  INTEGER,
    source_line INTEGER
) STRICT;

-- Spares `--workspace` a scan of all rows, for the spellings that are in use and for their times.
CREATE TABLE ledger_workspaces (
    day       INTEGER NOT NULL REFERENCES ledger_days ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    first     TEXT NOT NULL,
    last      TEXT NOT NULL,
    PRIMARY KEY (day, workspace)
) STRICT, WITHOUT ROWID;

CREATE INDEX ledger_rows_by_time ON ledger_rows (time);
CREATE INDEX ledger_rows_by_day ON ledger_rows (day, line);
CREATE INDEX ledger_rows_by_session ON ledger_rows (session, identity);
CREATE INDEX ledger_rows_by_identity ON ledger_rows (identity) WHERE identity IS NOT NULL;
CREATE INDEX ledger_rows_by_source ON ledger_rows (source_log, source_line) WHERE source_log IS NOT NULL;
CREATE INDEX ledger_rows_with_skills ON ledger_rows (time) WHERE skills <> '[]';
CREATE INDEX ledger_rows_with_problems ON ledger_rows (day, line) WHERE problem IS NOT NULL;

CREATE INDEX ledger_logs_due ON ledger_logs (ledger, due_at) WHERE due_at IS NOT NULL;
-- Every sync reads these columns of every log. In the table they lie between large saved states.
CREATE INDEX ledger_logs_heads ON ledger_logs (ledger, path, inode, size, modified_ns, due_at);

-- ---- Search ----

-- The text indexes hold terms that `search::words` has already split, folded and stemmed.
-- The low half of the rowid is `turns.key`, and the high half `events.first`. So an append adds a row.
CREATE VIRTUAL TABLE turns_text USING fts5 (
    summary, typed, said, failed, work, code, content = '', contentless_delete = 1, tokenize = 'ascii'
);
CREATE VIRTUAL TABLE turns_text_instances USING fts5vocab (turns_text, instance);

-- What ranking reads of thousands of turns, apart from their dialogue. `length` is in words.
CREATE TABLE turn_outlines (
    key      INTEGER PRIMARY KEY,
    log      INTEGER,
    position INTEGER,
    at       INTEGER NOT NULL,
    length   INTEGER NOT NULL
) STRICT;

-- Summaries and types without case or accents, to match parts of words.
CREATE TABLE turn_summaries (
    key    INTEGER PRIMARY KEY,
    folded TEXT NOT NULL
) STRICT;

CREATE TRIGGER turns_text_follows_events AFTER DELETE ON events WHEN old.first > 0 BEGIN
    DELETE FROM turns_text WHERE rowid = (old.first << 32) + old.turn;
END;

CREATE TRIGGER turns_text_follows AFTER DELETE ON turns BEGIN
    DELETE FROM turns_text WHERE rowid = old.key;
    DELETE FROM turn_outlines WHERE key = old.key;
    DELETE FROM turn_summaries WHERE key = old.key;
END;

-- For the filters.
CREATE INDEX turns_unlisted ON turns (role, settled_at, note)
    WHERE note IS NULL AND (role IN ('delegated', 'copy') OR settled_at > 0);
CREATE INDEX turns_by_types ON turns (types) WHERE types <> '[]';

-- Everything else that is searched. A claim's name is its id, and a document's its path.
CREATE TABLE notes (
    key    INTEGER PRIMARY KEY,
    kind   TEXT NOT NULL,
    name   TEXT NOT NULL,
    length INTEGER NOT NULL,
    folded TEXT NOT NULL,
    UNIQUE (kind, name)
) STRICT;

CREATE VIRTUAL TABLE notes_text USING fts5 (
    title, body, content = '', contentless_delete = 1, tokenize = 'ascii'
);
CREATE VIRTUAL TABLE notes_text_instances USING fts5vocab (notes_text, instance);

CREATE TRIGGER notes_text_follows AFTER DELETE ON notes BEGIN
    DELETE FROM notes_text WHERE rowid = old.key;
END;

CREATE TRIGGER notes_follow_claims AFTER DELETE ON claims BEGIN
    DELETE FROM notes WHERE kind = 'claim' AND name = old.id;
END;

CREATE TRIGGER notes_follow_documents AFTER DELETE ON vault_notes WHEN old.folder = 'documents' BEGIN
    DELETE FROM notes WHERE kind = 'document' AND name = old.path;
END;

-- Room for the words of a whole step of ingest, which then become one segment and not several.
INSERT INTO turns_text (turns_text, rank) VALUES ('hashsize', 16777216);

-- ---- Vectors ----

-- A vector is one signed byte for each dimension.

-- The model that made every vector. There is no row until one has been loaded.
CREATE TABLE vector_model (
    identity      TEXT NOT NULL,
    -- Tells the copy of the vectors in memory when to look for turns that have gone.
    deleted_turns INTEGER NOT NULL DEFAULT 0
) STRICT;

-- What is embedded of each row of `notes`. The vector is NULL until it is made.
CREATE TABLE passages (
    kind   TEXT NOT NULL,
    id     TEXT NOT NULL,
    text   TEXT NOT NULL,
    vector BLOB,
    PRIMARY KEY (kind, id)
) STRICT;

CREATE INDEX passages_to_embed ON passages (kind) WHERE vector IS NULL;

CREATE TRIGGER passage_goes_with_note AFTER DELETE ON notes BEGIN
    DELETE FROM passages WHERE kind = old.kind AND id = old.name;
END;

CREATE TABLE turn_vectors (turn INTEGER PRIMARY KEY, vector BLOB NOT NULL) STRICT;

-- A turn that changes gets a new ticket, so the vector of its old text is refused.
CREATE TABLE turns_to_embed (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    turn   INTEGER NOT NULL UNIQUE,
    at     INTEGER NOT NULL
) STRICT;

CREATE INDEX turns_to_embed_by_time ON turns_to_embed (at);

CREATE TRIGGER vector_awaits_turn AFTER INSERT ON turns
WHEN (new.role IN ('own', 'automatic') OR new.note IS NOT NULL) AND EXISTS (SELECT 1 FROM vector_model) BEGIN
    INSERT INTO turns_to_embed (turn, at) VALUES (new.key, new.at);
END;

CREATE TRIGGER vector_changes_with_turn AFTER UPDATE OF role, note, summary, prompt, answer ON turns
WHEN EXISTS (SELECT 1 FROM vector_model)
    AND (new.role IS 'own' OR new.role IS 'automatic' OR new.note IS NOT NULL, new.summary, new.prompt, new.answer)
    IS NOT (old.role IS 'own' OR old.role IS 'automatic' OR old.note IS NOT NULL, old.summary, old.prompt, old.answer)
BEGIN
    DELETE FROM turn_vectors WHERE turn = new.key;
    DELETE FROM turns_to_embed WHERE turn = new.key;
    INSERT INTO turns_to_embed (turn, at) SELECT new.key, new.at WHERE new.role IN ('own', 'automatic') OR new.note IS NOT NULL;
END;

CREATE TRIGGER vector_goes_with_turn AFTER DELETE ON turns BEGIN
    DELETE FROM turn_vectors WHERE turn = old.key;
    DELETE FROM turns_to_embed WHERE turn = old.key;
    UPDATE vector_model SET deleted_turns = deleted_turns + 1;
END;

-- ---- Wikis ----

-- Each wiki that has been searched. Its words are in an FTS5 table of its own, `wiki_text_<id>`,
-- so that one wiki's ranking does not depend on another's pages.
CREATE TABLE wikis (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    folder TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE wiki_pages (
    wiki INTEGER NOT NULL REFERENCES wikis (id) ON DELETE CASCADE,
    -- A digest of the slug, and the page's rowid in its wiki's text.
    key INTEGER NOT NULL,
    -- Of the file that was indexed.
    digest INTEGER NOT NULL,
    PRIMARY KEY (wiki, key)
) STRICT, WITHOUT ROWID;
