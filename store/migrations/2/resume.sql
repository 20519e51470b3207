-- Lets a run with --deterministic count the trials that it leaves out without reading the others.
CREATE INDEX trials_with_atomics ON trials (study_id, stale) WHERE deterministic = 0 AND source_hash NOT NULL;

-- Lets a trial and its ties be changed without a pass over their study.
CREATE INDEX trials_by_original ON trials (same_as) WHERE same_as NOT NULL;
