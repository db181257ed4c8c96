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
    -- The parsed note as JSON. A feedstock's content is in `turns` instead.
    content     TEXT
) STRICT;

CREATE INDEX vault_notes_by_folder ON vault_notes (folder, path, inode, size, modified_ns, id, problem);
CREATE INDEX vault_notes_broken ON vault_notes (path) WHERE problem IS NOT NULL;

-- The claims once copies are set aside and the lifecycle is applied. A read-only vault can lag.
CREATE TABLE claims (
    key        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    path       TEXT NOT NULL,
    status     TEXT NOT NULL,
    subject    TEXT,
    type       TEXT NOT NULL,
    updated    INTEGER NOT NULL,
    feedstocks TEXT NOT NULL,
    -- Its text in lower case, to match parts of words.
    folded     TEXT NOT NULL,
    content    TEXT NOT NULL
) STRICT;

CREATE INDEX claims_by_status ON claims (status, subject, updated);
CREATE INDEX claims_by_subject ON claims (subject);

-- Its rowid is `claims.key`.
CREATE VIRTUAL TABLE claims_text USING fts5 (
    statement, rest,
    content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);

CREATE TRIGGER claims_text_follows AFTER DELETE ON claims BEGIN
    DELETE FROM claims_text WHERE rowid = old.key;
END;

-- Parts of words are matched by a scan, which this keeps off the table with the dialogue.
CREATE INDEX turns_by_summary ON turns (summary) WHERE summary <> '';
