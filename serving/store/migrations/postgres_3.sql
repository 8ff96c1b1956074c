-- What format 3 adds in PostgreSQL. schema_4.sql says what each part means.

CREATE TABLE state AS SELECT 0 AS masked, 0::bigint AS corrections, 0 AS has_keys;

ALTER TABLE decisions ADD COLUMN content text, ADD COLUMN attachments text, ADD COLUMN user_id text,
  ADD COLUMN incumbent text, ADD COLUMN rule text;
DROP INDEX decisions_shape_id_idx;
CREATE INDEX decisions_by_request ON decisions (shape, content, id);
CREATE INDEX decisions_by_trace ON decisions (trace_id);
CREATE INDEX decisions_by_user ON decisions (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX compared_decisions ON decisions (model_version, decision_id) WHERE incumbent IS NOT NULL;

ALTER TABLE labels ADD COLUMN attachments text, ADD COLUMN user_id text, ADD COLUMN incumbent text,
  ADD COLUMN given_by text, ADD COLUMN by_caller integer NOT NULL DEFAULT 0,
  ADD COLUMN clash integer NOT NULL DEFAULT 0, ADD COLUMN save_id text,
  ADD COLUMN attempt integer NOT NULL DEFAULT 0;
CREATE INDEX drawn_labels ON labels (decision_id) WHERE sampled > 0;
CREATE INDEX labels_by_user ON labels (user_id) WHERE user_id IS NOT NULL;
CREATE INDEX labels_by_save ON labels (save_id) WHERE save_id IS NOT NULL;
CREATE INDEX clashing_labels ON labels (id) WHERE clash = 1;

-- The type json refuses some of what a context may hold, such as an escaped NUL.
UPDATE decisions SET user_id = substring(context FROM '"user(?:_id)?": "([^"]{1,255})"')
WHERE context LIKE '%"user%';
UPDATE labels SET user_id = substring(context FROM '"user(?:_id)?": "([^"]{1,255})"')
WHERE context LIKE '%"user%';

DROP INDEX labels_by_content, standing_label;
CREATE INDEX labels_by_content ON labels (content, by_model, by_caller, imported, id DESC);
CREATE INDEX standing_labels ON labels (content, by_model, by_caller) WHERE stands = 1;
CREATE OR REPLACE FUNCTION rank_labels() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE label labels := coalesce(new, old); BEGIN
  UPDATE labels SET stands = 0
  WHERE content = label.content AND context IS NOT DISTINCT FROM label.context AND stands = 1;
  UPDATE labels SET stands = 1 WHERE id = (
    SELECT id FROM labels WHERE content = label.content AND context IS NOT DISTINCT FROM label.context
    ORDER BY by_model, by_caller, imported, id DESC LIMIT 1
  );
  UPDATE state SET corrections = corrections + 1
  WHERE label.by_model + label.by_caller + label.imported = 0;
  RETURN NULL;
END $$;

CREATE TABLE forgotten (id text, kind text, at float8 NOT NULL, PRIMARY KEY (id, kind));
INSERT INTO forgotten SELECT session_id, 'session_id', at FROM deleted_sessions;
DROP TABLE deleted_sessions;

CREATE TABLE claims (shape text PRIMARY KEY, reviewer text NOT NULL, at float8 NOT NULL);
CREATE TABLE agent_vectors (digest text PRIMARY KEY, vectors bytea NOT NULL);

DROP TABLE shapes;
CREATE TABLE requests (
  shape text, content text, decisions bigint NOT NULL, priority float8 NOT NULL,
  PRIMARY KEY (shape, content)
);
CREATE INDEX ON requests (priority);
CREATE OR REPLACE FUNCTION drop_embedding() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  DELETE FROM embeddings WHERE shape = old.shape
    AND NOT EXISTS (SELECT FROM requests WHERE shape = old.shape)
    AND NOT EXISTS (SELECT FROM labels WHERE shape = old.shape);
  RETURN NULL;
END $$;
CREATE TRIGGER request_gone AFTER DELETE ON requests FOR EACH ROW EXECUTE FUNCTION drop_embedding();

DROP TRIGGER count_in ON decisions;
CREATE OR REPLACE FUNCTION count_in() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF new.imported = 0 THEN
    INSERT INTO minutes AS m
    VALUES (floor(new.at / 60) * 60, new.source, new.reason, 1, new.confidence)
    ON CONFLICT (start, source, reason)
    DO UPDATE SET decisions = m.decisions + 1, confidence = m.confidence + new.confidence;
    INSERT INTO agent_hours AS h
    VALUES (floor(new.at / 3600) * 3600, coalesce(new.agent, ''), new.source, 1)
    ON CONFLICT (start, agent, source) DO UPDATE SET decisions = h.decisions + 1;
  END IF;
  INSERT INTO requests AS r SELECT new.shape, new.content, 1, new.worth WHERE new.shape IS NOT NULL
  ON CONFLICT (shape, content) DO UPDATE
  SET decisions = r.decisions + 1, priority = new.worth * (1 + r.decisions / (r.decisions + 20.0));
  RETURN NULL;
END $$;
CREATE TRIGGER count_in AFTER INSERT ON decisions FOR EACH ROW EXECUTE FUNCTION count_in();

CREATE OR REPLACE FUNCTION count_out() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  IF old.imported = 0 THEN
    UPDATE minutes SET decisions = decisions - 1, confidence = confidence - old.confidence
    WHERE start = (floor(old.at / 60) * 60)::bigint AND source = old.source AND reason = old.reason;
    UPDATE agent_hours SET decisions = decisions - 1
    WHERE start = (floor(old.at / 3600) * 3600)::bigint
      AND agent = coalesce(old.agent, '') AND source = old.source;
  END IF;
  UPDATE requests SET decisions = decisions - 1 WHERE shape = old.shape AND content = old.content;
  DELETE FROM requests WHERE shape = old.shape AND content = old.content AND decisions = 0;
  RETURN NULL;
END $$;
