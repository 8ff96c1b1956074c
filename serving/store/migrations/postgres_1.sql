-- Format 1 of the decision store in PostgreSQL. The SQLite scripts say what each column means.

CREATE TABLE decisions (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, decision_id text NOT NULL UNIQUE,
  at float8 NOT NULL, trace_id text NOT NULL, session_id text, text text NOT NULL, earlier text,
  context text, shape text, agent text, source text NOT NULL, reason text NOT NULL,
  confidence float8 NOT NULL, candidates text NOT NULL, model_version text, worth float8 NOT NULL
);
CREATE INDEX ON decisions (at);
CREATE INDEX ON decisions (shape, id);
CREATE INDEX ON decisions (session_id) WHERE session_id IS NOT NULL;
CREATE INDEX ON decisions (at) WHERE reason = 'out_of_scope';

CREATE TABLE labels (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at float8 NOT NULL, agent text NOT NULL,
  content text NOT NULL, decision_id text, session_id text, text text NOT NULL, earlier text,
  context text, shape text
);
CREATE INDEX ON labels (content);
CREATE INDEX ON labels (shape);
CREATE INDEX ON labels (session_id) WHERE session_id IS NOT NULL;

CREATE TABLE agents (name text PRIMARY KEY, at float8 NOT NULL, file text NOT NULL);
CREATE TABLE deleted_sessions (session_id text PRIMARY KEY, at float8 NOT NULL);
CREATE TABLE shadow_counts (
  live text, shadow text, at float8 NOT NULL, compared bigint NOT NULL, differed bigint NOT NULL,
  PRIMARY KEY (live, shadow)
);
CREATE TABLE disagreements (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, at float8 NOT NULL, decision_id text NOT NULL,
  shadow text NOT NULL, agent text, confidence float8 NOT NULL
);
CREATE INDEX ON disagreements (at);

CREATE TABLE minutes (
  start bigint, source text, reason text, decisions bigint NOT NULL, confidence float8 NOT NULL,
  PRIMARY KEY (start, source, reason)
);
CREATE TABLE agent_hours (
  start bigint, agent text, source text, decisions bigint NOT NULL, PRIMARY KEY (start, agent, source)
);
CREATE TABLE shapes (shape text PRIMARY KEY, decisions bigint NOT NULL, priority float8 NOT NULL);
CREATE INDEX ON shapes (priority);

CREATE FUNCTION count_in() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  -- A batch comes again if the connection broke while it was being committed.
  IF EXISTS (SELECT FROM decisions WHERE decision_id = new.decision_id)
    OR new.at <= (SELECT at FROM deleted_sessions WHERE session_id = new.session_id)
  THEN RETURN NULL; END IF;
  INSERT INTO minutes AS m VALUES (floor(new.at / 60) * 60, new.source, new.reason, 1, new.confidence)
  ON CONFLICT (start, source, reason)
  DO UPDATE SET decisions = m.decisions + 1, confidence = m.confidence + new.confidence;
  INSERT INTO agent_hours AS h VALUES (floor(new.at / 3600) * 3600, coalesce(new.agent, ''), new.source, 1)
  ON CONFLICT (start, agent, source) DO UPDATE SET decisions = h.decisions + 1;
  INSERT INTO shapes AS s SELECT new.shape, 1, new.worth WHERE new.shape IS NOT NULL
  ON CONFLICT (shape) DO UPDATE
  SET decisions = s.decisions + 1, priority = new.worth * (1 + s.decisions / (s.decisions + 20.0));
  RETURN new;
END $$;
CREATE TRIGGER count_in BEFORE INSERT ON decisions FOR EACH ROW EXECUTE FUNCTION count_in();

CREATE FUNCTION count_out() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  UPDATE minutes SET decisions = decisions - 1, confidence = confidence - old.confidence
  WHERE start = (floor(old.at / 60) * 60)::bigint AND source = old.source AND reason = old.reason;
  UPDATE agent_hours SET decisions = decisions - 1
  WHERE start = (floor(old.at / 3600) * 3600)::bigint
    AND agent = coalesce(old.agent, '') AND source = old.source;
  UPDATE shapes SET decisions = decisions - 1 WHERE shape = old.shape;
  DELETE FROM shapes WHERE shape = old.shape AND decisions = 0;
  RETURN NULL;
END $$;
CREATE TRIGGER count_out AFTER DELETE ON decisions FOR EACH ROW EXECUTE FUNCTION count_out();
