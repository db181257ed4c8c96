-- Where each session began whose turns an exclusion took out of the index, and that went on in
-- another folder. Its feedstocks and ledger rows name only that other folder.
CREATE TABLE session_folders (
    session TEXT PRIMARY KEY,
    folder  TEXT NOT NULL
) STRICT, WITHOUT ROWID;
