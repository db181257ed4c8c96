-- What the index has been brought in line with. There is one row.
CREATE TABLE privacy (
    -- A digest of the `[privacy]` keys, empty if none is set.
    settings  TEXT NOT NULL,
    -- The number of rules in the durable `forgotten`, which only grows.
    forgotten INTEGER NOT NULL,
    -- Whether removed words may still lie in free pages, or in old segments of a text index.
    scrub_due INTEGER NOT NULL
) STRICT;

INSERT INTO privacy VALUES ('', 0, 0);
