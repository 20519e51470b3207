-- Lets a run with --deterministic count the trials that it leaves out without reading the others.
CREATE INDEX trials_with_atomics ON trials (study_id, stale) WHERE deterministic = 0 AND source_hash NOT NULL;
