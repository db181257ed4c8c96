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
