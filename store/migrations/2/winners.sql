ALTER TABLE retimings ADD COLUMN disturbed INTEGER NOT NULL DEFAULT 0;

-- With every metric in the index, limits and fronts need not read the trials themselves.
DROP INDEX trials_by_time;
CREATE INDEX trials_by_time ON trials (
  study_id, time_us, id, registers, shared_bytes, code_bytes, scratch_bytes, spill_bytes, deterministic, compile_ms, max_error, energy_j
) WHERE status = 'ok' AND NOT stale;
