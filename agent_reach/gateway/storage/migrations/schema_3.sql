-- What format 3 adds: who did what, and when.

-- JSON with `decision`, `by` and `at`, for a call that waited for approval.
ALTER TABLE audit ADD COLUMN approval BLOB;
-- Calls with no valid token, which are the only ones that expire.
CREATE INDEX anonymous_calls ON audit (at) WHERE substr(id, 1, 10) = 'anonymous-';

-- What the holders of the gateway's keys have changed. `details` is JSON.
CREATE TABLE actions (
  id TEXT PRIMARY KEY, at REAL NOT NULL, operator TEXT, action TEXT NOT NULL,
  subject TEXT NOT NULL, trace_id TEXT, details BLOB NOT NULL
);
CREATE INDEX actions_by_time ON actions (at);
