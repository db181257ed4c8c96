-- Every sync reads these columns of every log. In the table they lie between large saved states.
CREATE INDEX ledger_logs_heads ON ledger_logs (ledger, path, inode, size, modified_ns, due_at);

-- Room for the words of a whole step of ingest, which then become one segment and not several.
INSERT INTO turns_text (turns_text, rank) VALUES ('hashsize', 16777216);
