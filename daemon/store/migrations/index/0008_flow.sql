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

INSERT INTO claim_links
SELECT note.path, note.id, named.value
FROM vault_notes AS note, json_each(content, '$.supersedes') AS named
WHERE folder = 'knowledge'
UNION ALL
SELECT path, id, content ->> 'superseded_by' FROM vault_notes
WHERE folder = 'knowledge' AND content ->> 'superseded_by' IS NOT NULL;

CREATE TRIGGER claim_links_follow_a_write AFTER INSERT ON vault_notes
WHEN new.folder = 'knowledge' BEGIN
    DELETE FROM claim_links WHERE path = new.path;
    INSERT INTO claim_links
    SELECT new.path, new.id, value FROM json_each(new.content, '$.supersedes')
    UNION ALL
    SELECT new.path, new.id, new.content ->> 'superseded_by'
    WHERE new.content ->> 'superseded_by' IS NOT NULL;
END;

CREATE TRIGGER claim_links_follow_a_removal AFTER DELETE ON vault_notes
WHEN old.folder = 'knowledge' BEGIN
    DELETE FROM claim_links WHERE path = old.path;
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
    is_held  INTEGER NOT NULL
) STRICT;

CREATE INDEX injections_by_session ON injections (session, subagent);
CREATE INDEX injections_by_time ON injections (at);
