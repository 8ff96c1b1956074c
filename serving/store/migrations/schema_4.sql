-- What format 4 adds: users, the incumbent, whose a label is, and a label for each context.

CREATE TABLE state (
  masked INTEGER NOT NULL,       -- once a writer has masked, all do
  corrections INTEGER NOT NULL,  -- rises whenever they change
  has_keys INTEGER NOT NULL      -- 0 until older decisions have their `content`, a digest
);
INSERT INTO state VALUES (0, 0, 0);

ALTER TABLE decisions ADD COLUMN content TEXT;
ALTER TABLE decisions ADD COLUMN attachments TEXT;  -- JSON: the file names of each turn
ALTER TABLE decisions ADD COLUMN user_id TEXT;
ALTER TABLE decisions ADD COLUMN incumbent TEXT;
ALTER TABLE decisions ADD COLUMN rule TEXT;
DROP INDEX decisions_by_shape;
CREATE INDEX decisions_by_request ON decisions (shape, content);
CREATE INDEX decisions_by_trace ON decisions (trace_id);
CREATE INDEX decisions_by_user ON decisions (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX compared_decisions ON decisions (model_version, decision_id) WHERE incumbent IS NOT NULL;

-- `sampled` may now be 2: drawn at random among the disagreements with the incumbent.
ALTER TABLE labels ADD COLUMN attachments TEXT;
ALTER TABLE labels ADD COLUMN user_id TEXT;
ALTER TABLE labels ADD COLUMN incumbent TEXT;
ALTER TABLE labels ADD COLUMN given_by TEXT;  -- the name of the key
ALTER TABLE labels ADD COLUMN by_caller INTEGER NOT NULL DEFAULT 0;  -- that key may only route
ALTER TABLE labels ADD COLUMN clash INTEGER NOT NULL DEFAULT 0;  -- an admin should look at it
ALTER TABLE labels ADD COLUMN save_id TEXT;  -- of one answer in the console
ALTER TABLE labels ADD COLUMN attempt INTEGER NOT NULL DEFAULT 0;  -- to save that answer
CREATE INDEX drawn_labels ON labels (decision_id) WHERE sampled > 0;
CREATE INDEX labels_by_user ON labels (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX labels_by_save ON labels (save_id) WHERE save_id IS NOT NULL;
CREATE INDEX clashing_labels ON labels (id) WHERE clash = 1;

-- Earlier formats kept a chat's user in its context.
UPDATE decisions SET user_id = coalesce(json_extract(context, '$.user_id'), json_extract(context, '$.user'))
WHERE 'text' IN (json_type(context, '$.user_id'), json_type(context, '$.user'));
UPDATE labels SET user_id = coalesce(json_extract(context, '$.user_id'), json_extract(context, '$.user'))
WHERE 'text' IN (json_type(context, '$.user_id'), json_type(context, '$.user'));

-- One label stands for each request in each context. An admin's comes before a caller's.
DROP TRIGGER rank_in;
DROP TRIGGER rank_out;
DROP INDEX labels_by_content;
DROP INDEX standing_label;
CREATE INDEX labels_by_content ON labels (content, by_model, by_caller, imported, id DESC);
CREATE INDEX standing_labels ON labels (content, by_model, by_caller) WHERE stands = 1;
CREATE TRIGGER rank_in AFTER INSERT ON labels BEGIN
  UPDATE labels SET stands = 0
  WHERE content = new.content AND context IS new.context AND stands = 1;
  UPDATE labels SET stands = 1 WHERE id = (
    SELECT id FROM labels WHERE content = new.content AND context IS new.context
    ORDER BY by_model, by_caller, imported, id DESC LIMIT 1
  );
  UPDATE state SET corrections = corrections + 1 WHERE new.by_model + new.by_caller + new.imported = 0;
END;
CREATE TRIGGER rank_out AFTER DELETE ON labels BEGIN
  UPDATE labels SET stands = 0
  WHERE content = old.content AND context IS old.context AND stands = 1;
  UPDATE labels SET stands = 1 WHERE id = (
    SELECT id FROM labels WHERE content = old.content AND context IS old.context
    ORDER BY by_model, by_caller, imported, id DESC LIMIT 1
  );
  UPDATE state SET corrections = corrections + 1 WHERE old.by_model + old.by_caller + old.imported = 0;
END;

-- Digests of the sessions and users that were deleted, so that no worker or import brings them back.
CREATE TABLE forgotten (id TEXT, kind TEXT, at REAL NOT NULL, PRIMARY KEY (id, kind)) WITHOUT ROWID;
INSERT INTO forgotten SELECT session_id, 'session_id', at FROM deleted_sessions;
DROP TRIGGER stay_deleted;
DROP TABLE deleted_sessions;

-- What is before one reviewer is not put before another.
CREATE TABLE claims (shape TEXT PRIMARY KEY, reviewer TEXT NOT NULL, at REAL NOT NULL) WITHOUT ROWID;

-- What the encoder made of added agents' files. It is a cache.
CREATE TABLE agent_vectors (digest TEXT PRIMARY KEY, vectors BLOB NOT NULL);

-- Totals are now by request, since "error 403" and "error 500" have one shape and need two labels.
DROP TRIGGER count_in;
DROP TRIGGER count_out;
DROP TRIGGER label_gone;
DROP TABLE shapes;
CREATE TABLE requests (
  shape TEXT, content TEXT, decisions INTEGER NOT NULL, priority REAL NOT NULL,
  PRIMARY KEY (shape, content)
) WITHOUT ROWID;
CREATE INDEX requests_by_priority ON requests (priority);
CREATE TRIGGER request_gone AFTER DELETE ON requests
WHEN NOT EXISTS (SELECT 1 FROM requests WHERE shape = old.shape)
  AND NOT EXISTS (SELECT 1 FROM labels WHERE shape = old.shape)
BEGIN DELETE FROM embeddings WHERE shape = old.shape; END;
CREATE TRIGGER label_gone AFTER DELETE ON labels
WHEN NOT EXISTS (SELECT 1 FROM requests WHERE shape = old.shape)
  AND NOT EXISTS (SELECT 1 FROM labels WHERE shape = old.shape)
BEGIN DELETE FROM embeddings WHERE shape = old.shape; END;

CREATE TRIGGER count_in AFTER INSERT ON decisions BEGIN
  INSERT INTO minutes
  SELECT CAST(new.at / 60 AS INTEGER) * 60, new.source, new.reason, 1, new.confidence
  WHERE new.imported = 0
  ON CONFLICT DO UPDATE SET decisions = decisions + 1, confidence = confidence + new.confidence;
  INSERT INTO agent_hours
  SELECT CAST(new.at / 3600 AS INTEGER) * 3600, coalesce(new.agent, ''), new.source, 1
  WHERE new.imported = 0
  ON CONFLICT DO UPDATE SET decisions = decisions + 1;
  -- The newest decision speaks for the model in service. A frequent request counts up to double.
  INSERT INTO requests SELECT new.shape, new.content, 1, new.worth WHERE new.shape IS NOT NULL
  ON CONFLICT DO UPDATE
  SET decisions = decisions + 1, priority = new.worth * (1 + decisions / (decisions + 20.0));
END;
CREATE TRIGGER count_out AFTER DELETE ON decisions BEGIN
  UPDATE minutes SET decisions = decisions - 1, confidence = confidence - old.confidence
  WHERE old.imported = 0
    AND start = CAST(old.at / 60 AS INTEGER) * 60 AND source = old.source AND reason = old.reason;
  UPDATE agent_hours SET decisions = decisions - 1
  WHERE old.imported = 0 AND start = CAST(old.at / 3600 AS INTEGER) * 3600
    AND agent = coalesce(old.agent, '') AND source = old.source;
  UPDATE requests SET decisions = decisions - 1 WHERE shape = old.shape AND content = old.content;
  DELETE FROM requests WHERE shape = old.shape AND content = old.content AND decisions = 0;
END;
