-- What format 2 adds in PostgreSQL. schema_3.sql says what each part means.

ALTER TABLE decisions ADD COLUMN imported integer NOT NULL DEFAULT 0;
DROP INDEX decisions_at_idx;
CREATE INDEX decisions_by_time ON decisions (at) WHERE imported = 0;
CREATE INDEX imported_decisions ON decisions (decision_id) WHERE imported = 1;
CREATE INDEX decisions_by_model ON decisions (model_version, decision_id) WHERE imported = 0;

ALTER TABLE labels
  ADD COLUMN by_model integer NOT NULL DEFAULT 0, ADD COLUMN imported integer NOT NULL DEFAULT 0,
  ADD COLUMN sampled integer NOT NULL DEFAULT 0, ADD COLUMN dispute float8 NOT NULL DEFAULT 0;
ALTER TABLE labels ADD COLUMN stands integer NOT NULL DEFAULT 0;
UPDATE labels SET stands = 1 WHERE id IN (SELECT max(id) FROM labels GROUP BY content);
DROP INDEX labels_content_idx, labels_shape_idx;
CREATE INDEX labels_by_content ON labels (content, by_model, imported, id DESC);
CREATE INDEX standing_label ON labels (content) WHERE stands = 1;
CREATE INDEX labels_by_shape ON labels (shape, stands, by_model, agent);
CREATE INDEX labels_by_agent ON labels (agent, stands, by_model, shape);
CREATE INDEX sampled_labels ON labels (decision_id) WHERE sampled = 1;
CREATE INDEX imported_labels ON labels (decision_id) WHERE imported = 1;
CREATE INDEX disputed_labels ON labels (dispute) WHERE dispute > 0;

CREATE FUNCTION rank_labels() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE request text := coalesce(new.content, old.content); BEGIN
  UPDATE labels SET stands = 0 WHERE content = request AND stands = 1;
  UPDATE labels SET stands = 1 WHERE id = (
    SELECT id FROM labels WHERE content = request ORDER BY by_model, imported, id DESC LIMIT 1
  );
  RETURN NULL;
END $$;
CREATE TRIGGER rank_labels AFTER INSERT OR DELETE ON labels
FOR EACH ROW EXECUTE FUNCTION rank_labels();

ALTER TABLE disagreements ADD COLUMN source text;

CREATE TABLE embeddings (
  shape text PRIMARY KEY, model_version text NOT NULL, agent text NOT NULL,
  candidates text NOT NULL, vector bytea NOT NULL
);
CREATE INDEX embeddings_by_model ON embeddings (model_version, shape);
CREATE INDEX embeddings_by_agent ON embeddings (model_version, agent, shape);
CREATE FUNCTION drop_embedding() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  DELETE FROM embeddings WHERE shape = old.shape
    AND NOT EXISTS (SELECT FROM shapes WHERE shape = old.shape)
    AND NOT EXISTS (SELECT FROM labels WHERE shape = old.shape);
  RETURN NULL;
END $$;
CREATE TRIGGER shape_gone AFTER DELETE ON shapes FOR EACH ROW EXECUTE FUNCTION drop_embedding();
CREATE TRIGGER label_gone AFTER DELETE ON labels FOR EACH ROW EXECUTE FUNCTION drop_embedding();

CREATE TABLE agent_names (
  name text PRIMARY KEY, aliases text NOT NULL, replaces text NOT NULL, enabled integer NOT NULL
);

CREATE OR REPLACE FUNCTION count_in() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  -- A batch comes again if the connection broke while it was being committed.
  IF EXISTS (SELECT FROM decisions WHERE decision_id = new.decision_id)
    OR new.at <= (SELECT at FROM deleted_sessions WHERE session_id = new.session_id)
  THEN RETURN NULL; END IF;
  IF new.imported = 0 THEN
    INSERT INTO minutes AS m
    VALUES (floor(new.at / 60) * 60, new.source, new.reason, 1, new.confidence)
    ON CONFLICT (start, source, reason)
    DO UPDATE SET decisions = m.decisions + 1, confidence = m.confidence + new.confidence;
    INSERT INTO agent_hours AS h
    VALUES (floor(new.at / 3600) * 3600, coalesce(new.agent, ''), new.source, 1)
    ON CONFLICT (start, agent, source) DO UPDATE SET decisions = h.decisions + 1;
  END IF;
  INSERT INTO shapes AS s SELECT new.shape, 1, new.worth WHERE new.shape IS NOT NULL
  ON CONFLICT (shape) DO UPDATE
  SET decisions = s.decisions + 1, priority = new.worth * (1 + s.decisions / (s.decisions + 20.0));
  RETURN new;
END $$;

CREATE OR REPLACE FUNCTION count_out() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF old.imported = 0 THEN
    UPDATE minutes SET decisions = decisions - 1, confidence = confidence - old.confidence
    WHERE start = (floor(old.at / 60) * 60)::bigint AND source = old.source AND reason = old.reason;
    UPDATE agent_hours SET decisions = decisions - 1
    WHERE start = (floor(old.at / 3600) * 3600)::bigint
      AND agent = coalesce(old.agent, '') AND source = old.source;
  END IF;
  UPDATE shapes SET decisions = decisions - 1 WHERE shape = old.shape;
  DELETE FROM shapes WHERE shape = old.shape AND decisions = 0;
  RETURN NULL;
END $$;
