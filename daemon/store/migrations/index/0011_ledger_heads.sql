-- Every sync reads these columns of every log. In the table they lie between large saved states.
CREATE INDEX ledger_logs_heads ON ledger_logs (ledger, path, inode, size, modified_ns, due_at);
