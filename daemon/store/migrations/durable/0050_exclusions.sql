-- The repositories that were seen with a remote that `privacy.exclude_repositories` names. They stay
-- excluded while it names that prefix, whatever becomes of the remote or of the folder.
CREATE TABLE excluded_repositories (
    prefix TEXT NOT NULL,
    root   TEXT NOT NULL,
    PRIMARY KEY (prefix, root)
) STRICT, WITHOUT ROWID;

-- Folders whose repository could not be read. Their new turns wait until it can.
CREATE TABLE unreadable_folders (
    folder TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
