-- What format 3 adds: imported requests, who gave a label, the random sample, and embeddings.

-- An imported request is no traffic: the totals leave it out, and it does not expire.
ALTER TABLE decisions ADD COLUMN imported INTEGER NOT NULL DEFAULT 0;
DROP INDEX decisions_by_time;
CREATE INDEX decisions_by_time ON decisions (at) WHERE imported = 0;
-- An id is a random number, so this is the order in which the random sample is drawn.
CREATE INDEX imported_decisions ON decisions (decision_id) WHERE imported = 1;
CREATE INDEX decisions_by_model ON decisions (model_version, decision_id) WHERE imported = 0;

ALTER TABLE labels ADD COLUMN by_model INTEGER NOT NULL DEFAULT 0;
ALTER TABLE labels ADD COLUMN imported INTEGER NOT NULL DEFAULT 0;  -- `at` is then 0 if unknown
ALTER TABLE labels ADD COLUMN sampled INTEGER NOT NULL DEFAULT 0;  -- its request was drawn at random
ALTER TABLE labels ADD COLUMN dispute REAL NOT NULL DEFAULT 0;  -- the router's, of a model's label

-- One label stands for each request: a person's before a model's, then one that was given here
-- before an imported one, then the latest. The others stay, for undo.
ALTER TABLE labels ADD COLUMN stands INTEGER NOT NULL DEFAULT 0;
UPDATE labels SET stands = 1 WHERE id IN (SELECT max(id) FROM labels GROUP BY content);
DROP INDEX labels_by_content;
DROP INDEX labels_by_shape;
CREATE INDEX labels_by_content ON labels (content, by_model, imported, id DESC);
CREATE INDEX standing_label ON labels (content) WHERE stands = 1;
CREATE INDEX labels_by_shape ON labels (shape, stands, by_model, agent);
CREATE INDEX labels_by_agent ON labels (agent, stands, by_model, shape);
CREATE INDEX sampled_labels ON labels (decision_id) WHERE sampled = 1;
CREATE INDEX imported_labels ON labels (decision_id) WHERE imported = 1;
CREATE INDEX disputed_labels ON labels (dispute) WHERE dispute > 0;
CREATE TRIGGER rank_in AFTER INSERT ON labels BEGIN
  UPDATE labels SET stands = 0 WHERE content = new.content AND stands = 1;
  UPDATE labels SET stands = 1 WHERE id = (
    SELECT id FROM labels WHERE content = new.content ORDER BY by_model, imported, id DESC LIMIT 1
  );
END;
CREATE TRIGGER rank_out AFTER DELETE ON labels BEGIN
  UPDATE labels SET stands = 0 WHERE content = old.content AND stands = 1;
  UPDATE labels SET stands = 1 WHERE id = (
    SELECT id FROM labels WHERE content = old.content ORDER BY by_model, imported, id DESC LIMIT 1
  );
END;

ALTER TABLE disagreements ADD COLUMN source TEXT;  -- of the shadow model's decision

-- What a model makes of a request. It is a cache, and goes when the request does.
CREATE TABLE embeddings (
  shape TEXT PRIMARY KEY,
  model_version TEXT NOT NULL,
  agent TEXT NOT NULL,       -- the first candidate
  candidates TEXT NOT NULL,  -- JSON: [agent, confidence], with out_of_scope as one of them
  vector BLOB NOT NULL       -- int8
);
CREATE INDEX embeddings_by_model ON embeddings (model_version, shape);
CREATE INDEX embeddings_by_agent ON embeddings (model_version, agent, shape);
CREATE TRIGGER shape_gone AFTER DELETE ON shapes
WHEN NOT EXISTS (SELECT 1 FROM labels WHERE shape = old.shape)
BEGIN DELETE FROM embeddings WHERE shape = old.shape; END;
CREATE TRIGGER label_gone AFTER DELETE ON labels
WHEN NOT EXISTS (SELECT 1 FROM shapes WHERE shape = old.shape)
BEGIN DELETE FROM embeddings WHERE shape = old.shape; END;

-- The agents as they were last served, through whose aliases `export` reads labels.
CREATE TABLE agent_names (
  name TEXT PRIMARY KEY,
  aliases TEXT NOT NULL,  -- JSON
  replaces TEXT NOT NULL, -- JSON
  enabled INTEGER NOT NULL
);

DROP TRIGGER count_in;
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
  INSERT INTO shapes SELECT new.shape, 1, new.worth WHERE new.shape IS NOT NULL
  ON CONFLICT DO UPDATE
  SET decisions = decisions + 1, priority = new.worth * (1 + decisions / (decisions + 20.0));
END;

DROP TRIGGER count_out;
CREATE TRIGGER count_out AFTER DELETE ON decisions BEGIN
  UPDATE minutes SET decisions = decisions - 1, confidence = confidence - old.confidence
  WHERE old.imported = 0
    AND start = CAST(old.at / 60 AS INTEGER) * 60 AND source = old.source AND reason = old.reason;
  UPDATE agent_hours SET decisions = decisions - 1
  WHERE old.imported = 0 AND start = CAST(old.at / 3600 AS INTEGER) * 3600
    AND agent = coalesce(old.agent, '') AND source = old.source;
  UPDATE shapes SET decisions = decisions - 1 WHERE shape = old.shape;
  DELETE FROM shapes WHERE shape = old.shape AND decisions = 0;
END;
