CREATE TABLE runs (
  id          INTEGER PRIMARY KEY,
  uid         TEXT NOT NULL UNIQUE,
  name        TEXT NOT NULL,
  kind        TEXT NOT NULL,
  command     TEXT NOT NULL,
  strategy    TEXT NOT NULL,
  seed        INTEGER NOT NULL,
  host        TEXT NOT NULL,
  revision    TEXT NOT NULL,
  git_commit  TEXT NOT NULL,
  git_parents TEXT NOT NULL,
  git_branch  TEXT NOT NULL,
  git_date    TEXT NOT NULL,
  git_subject TEXT NOT NULL,
  git_dirty   INTEGER NOT NULL,
  started_at  TEXT NOT NULL,
  ended_at    TEXT,
  state       TEXT NOT NULL,
  budget_s    REAL,
  used_s      REAL NOT NULL DEFAULT 0,
  accounts    TEXT NOT NULL DEFAULT '{}'
) STRICT;

CREATE TABLE problems (
  id       INTEGER PRIMARY KEY,
  workload TEXT NOT NULL,
  sizes    TEXT NOT NULL,
  types    TEXT NOT NULL,
  UNIQUE (workload, sizes, types)
) STRICT;

CREATE TABLE versions (
  id            INTEGER PRIMARY KEY,
  problem_id    INTEGER NOT NULL REFERENCES problems,
  graph_hash    TEXT NOT NULL,
  origin        TEXT NOT NULL,
  definition    TEXT NOT NULL,
  bytes         INTEGER NOT NULL,
  flops         INTEGER NOT NULL,
  compute_bound INTEGER NOT NULL,
  UNIQUE (problem_id, graph_hash)
) STRICT;

CREATE TABLE environments (
  id       INTEGER PRIMARY KEY,
  target   TEXT NOT NULL,
  device   TEXT NOT NULL,
  identity TEXT NOT NULL,
  threads  INTEGER NOT NULL,
  driver   TEXT NOT NULL,
  compiler TEXT NOT NULL,
  flags    TEXT NOT NULL,
  method   TEXT NOT NULL,
  cache    TEXT NOT NULL,
  UNIQUE (target, device, identity, threads, driver, compiler, flags, method, cache)
) STRICT;

CREATE TABLE studies (
  id               INTEGER PRIMARY KEY,
  version_id       INTEGER NOT NULL REFERENCES versions,
  environment_id   INTEGER NOT NULL REFERENCES environments,
  data_hash        TEXT NOT NULL,
  default_schedule TEXT NOT NULL,
  generator        TEXT NOT NULL,
  last_run_id      INTEGER NOT NULL REFERENCES runs,
  goal             TEXT NOT NULL,
  UNIQUE (version_id, environment_id, data_hash)
) STRICT;

CREATE TABLE sources (
  id       INTEGER PRIMARY KEY,
  hash     TEXT NOT NULL UNIQUE,
  language TEXT NOT NULL,
  launches TEXT NOT NULL,
  program  TEXT NOT NULL,
  text     TEXT NOT NULL
) STRICT;

CREATE TABLE trials (
  id            INTEGER PRIMARY KEY,
  run_id        INTEGER NOT NULL REFERENCES runs,
  study_id      INTEGER NOT NULL REFERENCES studies,
  schedule      TEXT NOT NULL,
  source_hash   TEXT REFERENCES sources (hash),
  code_hash     TEXT,
  same_as       INTEGER REFERENCES trials,
  stale         INTEGER NOT NULL DEFAULT 0,
  status        TEXT NOT NULL,
  deterministic INTEGER NOT NULL,
  time_us       REAL CHECK (time_us > 0),
  low_us        REAL,
  high_us       REAL,
  sample_count  INTEGER NOT NULL,
  cut_off       INTEGER NOT NULL,
  registers     INTEGER,
  spill_bytes   INTEGER,
  shared_bytes  INTEGER,
  scratch_bytes INTEGER,
  code_bytes    INTEGER,
  compile_ms    REAL,
  max_error     REAL,
  energy_j      REAL,
  ended_at      TEXT NOT NULL,
  message       TEXT NOT NULL,
  metrics       TEXT,
  samples_us    TEXT,
  CHECK ((status = 'ok') = (time_us IS NOT NULL))
) STRICT;
CREATE UNIQUE INDEX trials_by_schedule ON trials (study_id, schedule, coalesce(source_hash, ''));
CREATE INDEX trials_by_study ON trials (study_id, stale);
CREATE INDEX trials_by_time ON trials (study_id, time_us) WHERE status = 'ok' AND NOT stale;

CREATE TABLE rounds (
  id            INTEGER PRIMARY KEY,
  run_id        INTEGER NOT NULL REFERENCES runs,
  study_id      INTEGER NOT NULL REFERENCES studies,
  purpose       TEXT NOT NULL,
  last_trial_id INTEGER NOT NULL,
  ended_at      TEXT NOT NULL
) STRICT;
CREATE INDEX rounds_by_study ON rounds (study_id, purpose);

CREATE TABLE retimings (
  round_id     INTEGER NOT NULL REFERENCES rounds,
  place        INTEGER NOT NULL,
  trial_id     INTEGER NOT NULL REFERENCES trials,
  time_us      REAL NOT NULL CHECK (time_us > 0),
  low_us       REAL NOT NULL,
  high_us      REAL NOT NULL,
  sample_count INTEGER NOT NULL,
  energy_j     REAL,
  samples_us   TEXT,
  PRIMARY KEY (round_id, place)
) STRICT;

CREATE VIEW study_details AS
SELECT s.id AS study_id, p.id AS problem_id, workload, sizes, types,
       graph_hash, origin, bytes, flops, compute_bound,
       target, device, identity, threads, driver, compiler, flags, method, cache,
       data_hash, default_schedule, generator, last_run_id, goal
FROM studies s
JOIN versions v ON v.id = s.version_id
JOIN problems p ON p.id = v.problem_id
JOIN environments e ON e.id = s.environment_id;

CREATE VIEW trial_details AS
SELECT t.*, workload, sizes, types, graph_hash,
       target, device, identity, threads, driver, compiler, flags, method, cache,
       r.name AS run_name, revision, git_commit, git_dirty
FROM trials t
JOIN study_details USING (study_id)
JOIN runs r ON r.id = t.run_id;

CREATE VIEW finalists AS
SELECT d.study_id, workload, sizes, types, device, threads, cache,
       place, trial_id, schedule, f.time_us, f.low_us, f.high_us, f.sample_count
FROM study_details d
JOIN retimings f ON f.round_id = (SELECT max(id) FROM rounds WHERE study_id = d.study_id AND purpose = 'final')
JOIN trials t ON t.id = f.trial_id
WHERE t.status = 'ok' AND NOT t.stale;
