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
CREATE FUNCTION reach_router.count_out() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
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
CREATE FUNCTION reach_router.drop_embedding() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN
  DELETE FROM embeddings WHERE shape = old.shape
    AND NOT EXISTS (SELECT FROM shapes WHERE shape = old.shape)
    AND NOT EXISTS (SELECT FROM labels WHERE shape = old.shape);
  RETURN NULL;
END $$;
CREATE FUNCTION reach_router.rank_labels() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
DECLARE request text := coalesce(new.content, old.content); BEGIN
  UPDATE labels SET stands = 0 WHERE content = request AND stands = 1;
  UPDATE labels SET stands = 1 WHERE id = (
    SELECT id FROM labels WHERE content = request ORDER BY by_model, imported, id DESC LIMIT 1
  );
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
CREATE TABLE reach_router.agent_names (
    name text NOT NULL,
    aliases text NOT NULL,
    replaces text NOT NULL,
    enabled integer NOT NULL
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
    worth double precision NOT NULL,
    imported integer DEFAULT 0 NOT NULL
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
    confidence double precision NOT NULL,
    source text
);
ALTER TABLE reach_router.disagreements ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME reach_router.disagreements_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE reach_router.embeddings (
    shape text NOT NULL,
    model_version text NOT NULL,
    agent text NOT NULL,
    candidates text NOT NULL,
    vector bytea NOT NULL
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
    shape text,
    by_model integer DEFAULT 0 NOT NULL,
    imported integer DEFAULT 0 NOT NULL,
    sampled integer DEFAULT 0 NOT NULL,
    dispute double precision DEFAULT 0 NOT NULL,
    stands integer DEFAULT 0 NOT NULL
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
INSERT INTO reach_router.agent_hours VALUES (1798740000, 'travel', 'model', 1);
INSERT INTO reach_router.agent_hours VALUES (1798740000, 'general', 'default', 4);
INSERT INTO reach_router.agent_names VALUES ('travel', '[]', '[]', 1);
INSERT INTO reach_router.agent_names VALUES ('general', '[]', '[]', 1);
INSERT INTO reach_router.agent_names VALUES ('billing', '[]', '[]', 1);
INSERT INTO reach_router.agent_names VALUES ('concierge', '[]', '[]', 1);
INSERT INTO reach_router.agent_names VALUES ('天气', '[]', '[]', 1);
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (1, 'd-3d919211881b1c60', 1798740037.4871957, 'tr-55630d665b08e1f06a47a38ea8a275cb', NULL, 'error 403', NULL, NULL, '87f974b2680fad0d', 'general', 'default', 'out_of_scope', 0.02017443911850764, '[["travel", 0.02017443911850764], ["\u5929\u6c14", 0.018889487496899095], ["billing", 0.010029740719558604]]', '8a5ad4dc', 0.5773849869083075, 0);
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (2, 'd-efeae724eac84911', 1798740037.5080311, 'tr-7c1b928a19dbe4464024fa00a06a4c07', NULL, 'error 500', NULL, NULL, '87f974b2680fad0d', 'general', 'default', 'out_of_scope', 0.02017443911850764, '[["travel", 0.02017443911850764], ["\u5929\u6c14", 0.018889487496899095], ["billing", 0.010029740719558604]]', '8a5ad4dc', 0.5773849869083075, 0);
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (3, 'd-0c10846f66c9c575', 1798740037.5336301, 'tr-3cb548069a41759bf07ce1d5c442b49d', NULL, 'error 500', NULL, NULL, '87f974b2680fad0d', 'general', 'default', 'out_of_scope', 0.02017443911850764, '[["travel", 0.02017443911850764], ["\u5929\u6c14", 0.018889487496899095], ["billing", 0.010029740719558604]]', '8a5ad4dc', 0.5773849869083075, 0);
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (4, 'd-fd11e1a6c5735095', 1798740037.5997808, 'tr-92bb2c3eb01093c1d6ba9bb675c39a5b', NULL, 'a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a 
b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b', NULL, NULL, '7968138be97d32a3', 'general', 'default', 'out_of_scope', 0.00010560951462694563, '[["\u5929\u6c14", 0.00010560951462694563], ["billing", 4.537706818210974e-05], ["travel", 2.833796826178098e-05]]', '8a5ad4dc', 0.5002718387538132, 0);
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (5, 'd-9083019d490f732b', 1798740037.8646078, 'tr-978ddd9415b927205abdb4dad9dc3379', NULL, 'hotel', '[["travel", null], ["zebra", true], ["Which?", false]]', '{"model": "m", "user": "u-1"}', 'e87862fbcb2284d2', 'travel', 'model', 'confident', 0.9842921145715731, '[["travel", 0.9842921145715731], ["\u5929\u6c14", 0.005016876799578996], ["billing", 0.005010972875400261]]', '8a5ad4dc', 0.020724762228005934, 0);
INSERT INTO reach_router.deleted_sessions VALUES ('gone', 1798740038.2012217);
INSERT INTO reach_router.embeddings VALUES ('7968138be97d32a3', '8a5ad4dc', 'out_of_scope', '[["out_of_scope", 0.9998], ["\u5929\u6c14", 0.0001], ["billing", 0.0], ["travel", 0.0]]', '\x4681c719c92939102b04c1269c13f7232adec7f7d6e4521ad5ed610a0a3ae900e443e8e138e8f2cfd22bebcfee26cf2705d6410ee432b7c349d834e87a13cb1c');
INSERT INTO reach_router.embeddings VALUES ('e87862fbcb2284d2', '8a5ad4dc', 'travel', '[["travel", 0.9843], ["out_of_scope", 0.0057], ["\u5929\u6c14", 0.005], ["billing", 0.005]]', '\xd12ccd2bc53bbc26cbfcd00209bac442d9bbce1f494d36813d29f7b5312d3eeb2a1c0d0f8c9f2ac7fe5b876be830e343c6f630e1ca45df06103409ff0afb3f09');
INSERT INTO reach_router.embeddings VALUES ('87f974b2680fad0d', '8a5ad4dc', 'out_of_scope', '[["out_of_scope", 0.9509], ["travel", 0.0202], ["\u5929\u6c14", 0.0189], ["billing", 0.01]]', '\xd01cec11e354df0a372ce2d5fce13debd811fffc41041ce9e4f4f311fdece5e405f0e4efe2d746ee0817f81015ee0830abfefb81e434fc4304f33b2e02e92816');
INSERT INTO reach_router.format VALUES (2);
INSERT INTO reach_router.labels OVERRIDING SYSTEM VALUE VALUES (1, 1798740037.80633, 'billing', '7968138be97d32a3', 'd-fd11e1a6c5735095', NULL, 'a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a a 
b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b b', NULL, NULL, '7968138be97d32a3', 0, 0, 0, 0, 1);
INSERT INTO reach_router.labels OVERRIDING SYSTEM VALUE VALUES (2, 1798740038.0020745, 'travel', 'e9e7eb2d5e7cb974', 'd-9083019d490f732b', NULL, 'hotel', '[["travel", null], ["zebra", true], ["Which?", false]]', '{"model": "m", "user": "u-1"}', 'e87862fbcb2284d2', 0, 0, 0, 0, 1);
INSERT INTO reach_router.minutes VALUES (1798740000, 'model', 'confident', 1, 0.9842921145715731);
INSERT INTO reach_router.minutes VALUES (1798740000, 'default', 'out_of_scope', 4, 0.06062892687014988);
INSERT INTO reach_router.shapes VALUES ('87f974b2680fad0d', 3, 0.6298745311726991);
INSERT INTO reach_router.shapes VALUES ('7968138be97d32a3', 1, 0.5002718387538132);
INSERT INTO reach_router.shapes VALUES ('e87862fbcb2284d2', 1, 0.020724762228005934);
SELECT pg_catalog.setval('reach_router.decisions_id_seq', 6, true);
SELECT pg_catalog.setval('reach_router.disagreements_id_seq', 1, false);
SELECT pg_catalog.setval('reach_router.labels_id_seq', 3, true);
ALTER TABLE ONLY reach_router.agent_hours
    ADD CONSTRAINT agent_hours_pkey PRIMARY KEY (start, agent, source);
ALTER TABLE ONLY reach_router.agent_names
    ADD CONSTRAINT agent_names_pkey PRIMARY KEY (name);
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
ALTER TABLE ONLY reach_router.embeddings
    ADD CONSTRAINT embeddings_pkey PRIMARY KEY (shape);
ALTER TABLE ONLY reach_router.labels
    ADD CONSTRAINT labels_pkey PRIMARY KEY (id);
ALTER TABLE ONLY reach_router.minutes
    ADD CONSTRAINT minutes_pkey PRIMARY KEY (start, source, reason);
ALTER TABLE ONLY reach_router.shadow_counts
    ADD CONSTRAINT shadow_counts_pkey PRIMARY KEY (live, shadow);
ALTER TABLE ONLY reach_router.shapes
    ADD CONSTRAINT shapes_pkey PRIMARY KEY (shape);
CREATE INDEX decisions_at_idx1 ON reach_router.decisions USING btree (at) WHERE (reason = 'out_of_scope'::text);
CREATE INDEX decisions_by_model ON reach_router.decisions USING btree (model_version, decision_id) WHERE (imported = 0);
CREATE INDEX decisions_by_time ON reach_router.decisions USING btree (at) WHERE (imported = 0);
CREATE INDEX decisions_session_id_idx ON reach_router.decisions USING btree (session_id) WHERE (session_id IS NOT NULL);
CREATE INDEX decisions_shape_id_idx ON reach_router.decisions USING btree (shape, id);
CREATE INDEX disagreements_at_idx ON reach_router.disagreements USING btree (at);
CREATE INDEX disputed_labels ON reach_router.labels USING btree (dispute) WHERE (dispute > (0)::double precision);
CREATE INDEX embeddings_by_agent ON reach_router.embeddings USING btree (model_version, agent, shape);
CREATE INDEX embeddings_by_model ON reach_router.embeddings USING btree (model_version, shape);
CREATE INDEX imported_decisions ON reach_router.decisions USING btree (decision_id) WHERE (imported = 1);
CREATE INDEX imported_labels ON reach_router.labels USING btree (decision_id) WHERE (imported = 1);
CREATE INDEX labels_by_agent ON reach_router.labels USING btree (agent, stands, by_model, shape);
CREATE INDEX labels_by_content ON reach_router.labels USING btree (content, by_model, imported, id DESC);
CREATE INDEX labels_by_shape ON reach_router.labels USING btree (shape, stands, by_model, agent);
CREATE INDEX labels_session_id_idx ON reach_router.labels USING btree (session_id) WHERE (session_id IS NOT NULL);
CREATE INDEX sampled_labels ON reach_router.labels USING btree (decision_id) WHERE (sampled = 1);
CREATE INDEX shapes_priority_idx ON reach_router.shapes USING btree (priority);
CREATE INDEX standing_label ON reach_router.labels USING btree (content) WHERE (stands = 1);
CREATE TRIGGER count_in BEFORE INSERT ON reach_router.decisions FOR EACH ROW EXECUTE FUNCTION reach_router.count_in();
CREATE TRIGGER count_out AFTER DELETE ON reach_router.decisions FOR EACH ROW EXECUTE FUNCTION reach_router.count_out();
CREATE TRIGGER label_gone AFTER DELETE ON reach_router.labels FOR EACH ROW EXECUTE FUNCTION reach_router.drop_embedding();
CREATE TRIGGER rank_labels AFTER INSERT OR DELETE ON reach_router.labels FOR EACH ROW EXECUTE FUNCTION reach_router.rank_labels();
CREATE TRIGGER shape_gone AFTER DELETE ON reach_router.shapes FOR EACH ROW EXECUTE FUNCTION reach_router.drop_embedding();
