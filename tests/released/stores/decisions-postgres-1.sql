SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA reach_router;
CREATE FUNCTION reach_router.count_in() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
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
CREATE FUNCTION reach_router.count_out() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
  UPDATE minutes SET decisions = decisions - 1, confidence = confidence - old.confidence
  WHERE start = (floor(old.at / 60) * 60)::bigint AND source = old.source AND reason = old.reason;
  UPDATE agent_hours SET decisions = decisions - 1
  WHERE start = (floor(old.at / 3600) * 3600)::bigint
    AND agent = coalesce(old.agent, '') AND source = old.source;
  UPDATE shapes SET decisions = decisions - 1 WHERE shape = old.shape;
  DELETE FROM shapes WHERE shape = old.shape AND decisions = 0;
  RETURN NULL;
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE reach_router.agent_hours (
    start bigint NOT NULL,
    agent text NOT NULL,
    source text NOT NULL,
    decisions bigint NOT NULL
);
CREATE TABLE reach_router.agents (
    name text NOT NULL,
    at double precision NOT NULL,
    file text NOT NULL
);
CREATE TABLE reach_router.decisions (
    id bigint NOT NULL,
    decision_id text NOT NULL,
    at double precision NOT NULL,
    trace_id text NOT NULL,
    session_id text,
    text text NOT NULL,
    earlier text,
    context text,
    shape text,
    agent text,
    source text NOT NULL,
    reason text NOT NULL,
    confidence double precision NOT NULL,
    candidates text NOT NULL,
    model_version text,
    worth double precision NOT NULL
);
ALTER TABLE reach_router.decisions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME reach_router.decisions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE reach_router.deleted_sessions (
    session_id text NOT NULL,
    at double precision NOT NULL
);
CREATE TABLE reach_router.disagreements (
    id bigint NOT NULL,
    at double precision NOT NULL,
    decision_id text NOT NULL,
    shadow text NOT NULL,
    agent text,
    confidence double precision NOT NULL
);
ALTER TABLE reach_router.disagreements ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME reach_router.disagreements_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE reach_router.format (
    version integer
);
CREATE TABLE reach_router.labels (
    id bigint NOT NULL,
    at double precision NOT NULL,
    agent text NOT NULL,
    content text NOT NULL,
    decision_id text,
    session_id text,
    text text NOT NULL,
    earlier text,
    context text,
    shape text
);
ALTER TABLE reach_router.labels ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME reach_router.labels_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE reach_router.minutes (
    start bigint NOT NULL,
    source text NOT NULL,
    reason text NOT NULL,
    decisions bigint NOT NULL,
    confidence double precision NOT NULL
);
CREATE TABLE reach_router.shadow_counts (
    live text NOT NULL,
    shadow text NOT NULL,
    at double precision NOT NULL,
    compared bigint NOT NULL,
    differed bigint NOT NULL
);
CREATE TABLE reach_router.shapes (
    shape text NOT NULL,
    decisions bigint NOT NULL,
    priority double precision NOT NULL
);
INSERT INTO reach_router.agent_hours VALUES (1798275600, 'travel', 'model', 1);
INSERT INTO reach_router.agents VALUES ('added', 1798278510.9575698, '{"name":"added","description":"","good_at":[],"not_good_at":[],"data_sources":[],"scenarios":[],"examples":["qqq zzz"],"threshold":null}');
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (1, 'd-476c0d3d3255733c', 1798278510.437741, 'tr-29edd2db9e2ae6dc784b9373863c105b', NULL, 'invoice flight', NULL, NULL, '906788a0b3ee6631', 'travel', 'model', 'confident', 0.76097762660162, '[["travel", 0.76097762660162], ["billing", 0.22157288441431053], ["\u5929\u6c14", 0.005112081301889248]]', '8a5ad4dc', 0.4605952578126905);
INSERT INTO reach_router.format VALUES (1);
INSERT INTO reach_router.labels OVERRIDING SYSTEM VALUE VALUES (1, 1798278510.7126956, 'travel', '741fcb4f3ca368f0', NULL, 's1', 'rain 雨', NULL, NULL, '741fcb4f3ca368f0');
INSERT INTO reach_router.minutes VALUES (1798278480, 'model', 'confident', 1, 0.76097762660162);
INSERT INTO reach_router.shapes VALUES ('906788a0b3ee6631', 1, 0.4605952578126905);
SELECT pg_catalog.setval('reach_router.decisions_id_seq', 1, true);
SELECT pg_catalog.setval('reach_router.disagreements_id_seq', 1, false);
SELECT pg_catalog.setval('reach_router.labels_id_seq', 1, true);
ALTER TABLE ONLY reach_router.agent_hours
    ADD CONSTRAINT agent_hours_pkey PRIMARY KEY (start, agent, source);
ALTER TABLE ONLY reach_router.agents
    ADD CONSTRAINT agents_pkey PRIMARY KEY (name);
ALTER TABLE ONLY reach_router.decisions
    ADD CONSTRAINT decisions_decision_id_key UNIQUE (decision_id);
ALTER TABLE ONLY reach_router.decisions
    ADD CONSTRAINT decisions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY reach_router.deleted_sessions
    ADD CONSTRAINT deleted_sessions_pkey PRIMARY KEY (session_id);
ALTER TABLE ONLY reach_router.disagreements
    ADD CONSTRAINT disagreements_pkey PRIMARY KEY (id);
ALTER TABLE ONLY reach_router.labels
    ADD CONSTRAINT labels_pkey PRIMARY KEY (id);
ALTER TABLE ONLY reach_router.minutes
    ADD CONSTRAINT minutes_pkey PRIMARY KEY (start, source, reason);
ALTER TABLE ONLY reach_router.shadow_counts
    ADD CONSTRAINT shadow_counts_pkey PRIMARY KEY (live, shadow);
ALTER TABLE ONLY reach_router.shapes
    ADD CONSTRAINT shapes_pkey PRIMARY KEY (shape);
CREATE INDEX decisions_at_idx ON reach_router.decisions USING btree (at);
CREATE INDEX decisions_at_idx1 ON reach_router.decisions USING btree (at) WHERE (reason = 'out_of_scope'::text);
CREATE INDEX decisions_session_id_idx ON reach_router.decisions USING btree (session_id) WHERE (session_id IS NOT NULL);
CREATE INDEX decisions_shape_id_idx ON reach_router.decisions USING btree (shape, id);
CREATE INDEX disagreements_at_idx ON reach_router.disagreements USING btree (at);
CREATE INDEX labels_content_idx ON reach_router.labels USING btree (content);
CREATE INDEX labels_session_id_idx ON reach_router.labels USING btree (session_id) WHERE (session_id IS NOT NULL);
CREATE INDEX labels_shape_idx ON reach_router.labels USING btree (shape);
CREATE INDEX shapes_priority_idx ON reach_router.shapes USING btree (priority);
CREATE TRIGGER count_in BEFORE INSERT ON reach_router.decisions FOR EACH ROW EXECUTE FUNCTION reach_router.count_in();
CREATE TRIGGER count_out AFTER DELETE ON reach_router.decisions FOR EACH ROW EXECUTE FUNCTION reach_router.count_out();
