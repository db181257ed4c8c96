-- The text indexes hold terms that `search::words` has already split, folded and stemmed.
DROP TRIGGER turns_text_follows;
DROP TRIGGER claims_text_follows;
DROP TABLE turns_text;
DROP TABLE claims_text;
DROP INDEX turns_by_summary;

-- So everything is read again.
UPDATE logs SET parser_version = 0;
UPDATE vault_notes SET size = -1;
DELETE FROM claims;
ALTER TABLE claims DROP COLUMN folded;

-- The rowid of these tables is `turns.key`.
CREATE VIRTUAL TABLE turns_text USING fts5 (
    summary, prompt, answer, actions, content = '', contentless_delete = 1, tokenize = 'ascii'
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

CREATE TRIGGER turns_text_follows AFTER DELETE ON turns BEGIN
    DELETE FROM turns_text WHERE rowid = old.key;
    DELETE FROM turn_outlines WHERE key = old.key;
    DELETE FROM turn_summaries WHERE key = old.key;
END;

-- For the filters.
CREATE INDEX turns_unlisted ON turns (role, settled_at, note)
    WHERE note IS NULL AND (role <> 'own' OR settled_at > 0);
CREATE INDEX turns_by_place ON turns (cwd, repo_root, repo);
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
