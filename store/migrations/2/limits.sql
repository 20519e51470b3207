CREATE TABLE limits (
  study_id    INTEGER PRIMARY KEY REFERENCES studies ON DELETE CASCADE,
  bytes_per_s REAL NOT NULL,
  flops_per_s REAL NOT NULL,
  arithmetic  TEXT NOT NULL,
  measured_at TEXT NOT NULL
) STRICT;
