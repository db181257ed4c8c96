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
WHEN (new.role = 'own' OR new.note IS NOT NULL) AND EXISTS (SELECT 1 FROM vector_model) BEGIN
    INSERT INTO turns_to_embed (turn, at) VALUES (new.key, new.at);
END;

CREATE TRIGGER vector_changes_with_turn AFTER UPDATE OF role, note, summary, prompt, answer ON turns
WHEN EXISTS (SELECT 1 FROM vector_model)
    AND (new.role IS 'own' OR new.note IS NOT NULL, new.summary, new.prompt, new.answer)
    IS NOT (old.role IS 'own' OR old.note IS NOT NULL, old.summary, old.prompt, old.answer)
BEGIN
    DELETE FROM turn_vectors WHERE turn = new.key;
    DELETE FROM turns_to_embed WHERE turn = new.key;
    INSERT INTO turns_to_embed (turn, at) SELECT new.key, new.at WHERE new.role = 'own' OR new.note IS NOT NULL;
END;

CREATE TRIGGER vector_goes_with_turn AFTER DELETE ON turns BEGIN
    DELETE FROM turn_vectors WHERE turn = old.key;
    DELETE FROM turns_to_embed WHERE turn = old.key;
    UPDATE vector_model SET deleted_turns = deleted_turns + 1;
END;
