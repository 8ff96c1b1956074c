-- Format 1 of the decision store. Times are seconds since 1970.

CREATE TABLE decisions (
  id INTEGER PRIMARY KEY,
  decision_id TEXT NOT NULL UNIQUE,
  at REAL NOT NULL,
  trace_id TEXT NOT NULL,
  session_id TEXT,
  text TEXT NOT NULL,  -- the user's last turn
  earlier TEXT,        -- JSON: the turns before it, as [text, by_user]
  context TEXT,        -- JSON
  shape TEXT,          -- shared by requests that differ only in numbers and punctuation
  agent TEXT,
  source TEXT NOT NULL,
  reason TEXT NOT NULL,
  confidence REAL NOT NULL,
  candidates TEXT NOT NULL,  -- JSON: [agent, confidence]
  model_version TEXT,
  worth REAL NOT NULL  -- how much a label would teach
);
CREATE INDEX decisions_by_time ON decisions (at);
CREATE INDEX decisions_by_shape ON decisions (shape);
CREATE INDEX decisions_by_session ON decisions (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX refused_decisions ON decisions (at) WHERE reason = 'out_of_scope';

-- Each holds a copy of its request, so it outlives the decision. Older ones stay, for undo.
CREATE TABLE labels (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  at REAL NOT NULL,
  agent TEXT NOT NULL,
  content TEXT NOT NULL,  -- shared by labels of the same request
  decision_id TEXT,
  session_id TEXT,
  text TEXT NOT NULL,
  earlier TEXT,
  context TEXT,
  shape TEXT
);
CREATE INDEX labels_by_content ON labels (content);
CREATE INDEX labels_by_shape ON labels (shape);
CREATE INDEX labels_by_session ON labels (session_id) WHERE session_id IS NOT NULL;

-- Another worker may still hold decisions of a session when it is deleted.
CREATE TABLE deleted_sessions (session_id TEXT PRIMARY KEY, at REAL NOT NULL) WITHOUT ROWID;
CREATE TRIGGER stay_deleted BEFORE INSERT ON decisions
WHEN new.at <= (SELECT at FROM deleted_sessions WHERE session_id = new.session_id)
BEGIN SELECT RAISE(IGNORE); END;

-- What a shadow model made of the same requests.
CREATE TABLE shadow_counts (
  live TEXT NOT NULL, shadow TEXT NOT NULL, at REAL NOT NULL,
  compared INTEGER NOT NULL, differed INTEGER NOT NULL,
  PRIMARY KEY (live, shadow)
);
CREATE TABLE disagreements (
  id INTEGER PRIMARY KEY, at REAL NOT NULL, decision_id TEXT NOT NULL,
  shadow TEXT NOT NULL, agent TEXT, confidence REAL NOT NULL
);
CREATE INDEX disagreements_by_time ON disagreements (at);

-- Running totals, so that no page of the console reads every decision. They hold no text.
CREATE TABLE minutes (
  start INTEGER, source TEXT, reason TEXT, decisions INTEGER NOT NULL, confidence REAL NOT NULL,
  PRIMARY KEY (start, source, reason)
) WITHOUT ROWID;
CREATE TABLE agent_hours (
  start INTEGER, agent TEXT, source TEXT, decisions INTEGER NOT NULL,
  PRIMARY KEY (start, agent, source)
) WITHOUT ROWID;
CREATE TABLE shapes (
  shape TEXT PRIMARY KEY, decisions INTEGER NOT NULL, priority REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX shapes_by_priority ON shapes (priority);

CREATE TRIGGER count_in AFTER INSERT ON decisions BEGIN
  INSERT INTO minutes
  VALUES (CAST(new.at / 60 AS INTEGER) * 60, new.source, new.reason, 1, new.confidence)
  ON CONFLICT DO UPDATE SET decisions = decisions + 1, confidence = confidence + new.confidence;
  INSERT INTO agent_hours
  VALUES (CAST(new.at / 3600 AS INTEGER) * 3600, coalesce(new.agent, ''), new.source, 1)
  ON CONFLICT DO UPDATE SET decisions = decisions + 1;
  -- The newest decision speaks for the model in service. A frequent request counts up to double.
  INSERT INTO shapes SELECT new.shape, 1, new.worth WHERE new.shape IS NOT NULL
  ON CONFLICT DO UPDATE
  SET decisions = decisions + 1, priority = new.worth * (1 + decisions / (decisions + 20.0));
END;

CREATE TRIGGER count_out AFTER DELETE ON decisions BEGIN
  UPDATE minutes SET decisions = decisions - 1, confidence = confidence - old.confidence
  WHERE start = CAST(old.at / 60 AS INTEGER) * 60 AND source = old.source AND reason = old.reason;
  UPDATE agent_hours SET decisions = decisions - 1
  WHERE start = CAST(old.at / 3600 AS INTEGER) * 3600
    AND agent = coalesce(old.agent, '') AND source = old.source;
  UPDATE shapes SET decisions = decisions - 1 WHERE shape = old.shape;
  DELETE FROM shapes WHERE shape = old.shape AND decisions = 0;
END;
