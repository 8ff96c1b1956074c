-- Format 1 of the gateway's state. Times are seconds since 1970.

CREATE TABLE tasks (
  id TEXT PRIMARY KEY,
  trace_id TEXT NOT NULL,
  fingerprint TEXT NOT NULL,  -- of the task, to tell a repeat from another task with the same id
  mode TEXT NOT NULL,
  state TEXT NOT NULL,
  at REAL NOT NULL,
  started_at REAL,
  ended_at REAL,
  retries INTEGER NOT NULL,
  input_summary TEXT NOT NULL,
  envelope BLOB,  -- JSON, until the task has ended
  answer BLOB,    -- JSON
  callback_url TEXT,
  webhook TEXT    -- pending, delivered or failed
);
CREATE INDEX tasks_by_time ON tasks (at);
CREATE INDEX unfinished_tasks ON tasks (at) WHERE ended_at IS NULL OR webhook = 'pending';

CREATE TABLE spans (
  trace_id TEXT NOT NULL, span_id TEXT NOT NULL, parent_id TEXT, name TEXT NOT NULL,
  at REAL NOT NULL, ended_at REAL NOT NULL, error TEXT, attributes BLOB NOT NULL
);
CREATE INDEX spans_by_trace ON spans (trace_id);
CREATE INDEX spans_by_time ON spans (at);

-- A row for one session outranks the row for all of them, whose session_id is empty.
CREATE TABLE grants (
  user_id TEXT, agent TEXT, tool TEXT, session_id TEXT, allowed INTEGER NOT NULL,
  PRIMARY KEY (user_id, agent, tool, session_id)
) WITHOUT ROWID;

CREATE TABLE audit (
  id TEXT PRIMARY KEY, at REAL NOT NULL, trace_id TEXT, task_id TEXT, user_id TEXT, session_id TEXT,
  agent TEXT, tool TEXT NOT NULL, scope TEXT, arguments BLOB NOT NULL,
  outcome TEXT NOT NULL,  -- awaiting_approval, started, succeeded, failed, denied or interrupted
  result BLOB NOT NULL
);
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX open_calls ON audit (at) WHERE outcome IN ('awaiting_approval', 'started');

-- Requests that one agent disowned and another took, as rows of a log.
CREATE TABLE feedback (at REAL NOT NULL, row BLOB NOT NULL);

CREATE TABLE a2a_tasks (id TEXT PRIMARY KEY, at REAL NOT NULL, agent TEXT NOT NULL);
