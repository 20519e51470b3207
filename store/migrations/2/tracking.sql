CREATE TABLE files (
  hash    TEXT PRIMARY KEY,
  content BLOB NOT NULL
) STRICT;

CREATE TABLE snapshots (
  id             INTEGER PRIMARY KEY,
  run_id         INTEGER NOT NULL REFERENCES runs,
  problem_id     INTEGER NOT NULL REFERENCES problems,
  environment_id INTEGER NOT NULL REFERENCES environments,
  choice         TEXT NOT NULL,
  schedule       TEXT NOT NULL,
  recipe         TEXT NOT NULL,
  graph_hash     TEXT NOT NULL,
  arguments_hash TEXT NOT NULL,
  kernel         TEXT NOT NULL,
  source_hash    TEXT REFERENCES sources (hash),
  code_hash      TEXT,
  binary_hash    TEXT REFERENCES files (hash),
  status         TEXT NOT NULL,
  message        TEXT NOT NULL,
  time_us        REAL CHECK (time_us > 0),
  low_us         REAL,
  high_us        REAL,
  sample_count   INTEGER NOT NULL,
  registers      INTEGER,
  spill_bytes    INTEGER,
  shared_bytes   INTEGER,
  scratch_bytes  INTEGER,
  code_bytes     INTEGER,
  samples_us     TEXT,
  UNIQUE (run_id, problem_id, choice)
) STRICT;

CREATE TABLE duels (
  id             INTEGER PRIMARY KEY,
  run_id         INTEGER NOT NULL REFERENCES runs,
  environment_id INTEGER NOT NULL REFERENCES environments,
  old_kernel     TEXT NOT NULL,
  new_kernel     TEXT NOT NULL,
  old_us         TEXT NOT NULL,
  new_us         TEXT NOT NULL,
  UNIQUE (run_id, environment_id, old_kernel, new_kernel)
) STRICT;
