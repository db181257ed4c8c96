-- What each document was last distilled from, as JSON. Nothing else shows that a claim has been
-- reworded since.
CREATE TABLE distillations (
    path    TEXT PRIMARY KEY,
    content TEXT NOT NULL
) STRICT;

-- The model's answers so far for a document that is not finished, as JSON.
CREATE TABLE unfinished_distillations (
    path    TEXT PRIMARY KEY,
    content TEXT NOT NULL
) STRICT;
