-- Each folder and remote under which a repository has been seen. Rows of one repository share a
-- lineage, so its history follows it when it is moved or its remote is renamed.
CREATE TABLE checkouts (
    root         TEXT NOT NULL,
    remote       TEXT,
    lineage      INTEGER NOT NULL,
    -- The inode and birth time of its git folder.
    folder_id    TEXT,
    first_commit TEXT
) STRICT;

CREATE UNIQUE INDEX checkouts_by_place ON checkouts (root, coalesce(remote, ''));

-- The ids of the claims that `import` has made or `export` has written. One that has since been
-- deleted is not imported again, and is not taken for a teammate's.
CREATE TABLE shared_claims (id TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
