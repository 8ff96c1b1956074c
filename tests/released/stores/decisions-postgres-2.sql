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
INSERT INTO reach_router.agent_hours VALUES (1798506000, 'general', 'default', 1);
INSERT INTO reach_router.agent_hours VALUES (1798506000, 'travel', 'model', 1);
INSERT INTO reach_router.agent_names VALUES ('天气', '[]', '[]', 1);
INSERT INTO reach_router.agent_names VALUES ('concierge', '[]', '[]', 1);
INSERT INTO reach_router.agent_names VALUES ('billing', '[]', '[]', 1);
INSERT INTO reach_router.agent_names VALUES ('general', '[]', '[]', 1);
INSERT INTO reach_router.agent_names VALUES ('travel', '[]', '[]', 1);
INSERT INTO reach_router.agents VALUES ('added', 1798507351.3429184, '{"name":"added","description":"","good_at":[],"not_good_at":[],"data_sources":[],"scenarios":[],"examples":["qqq"],"threshold":null,"aliases":[],"replaces":[],"enabled":true}');
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (1, 'd-99c68d05575122d4', 1798507350.625922, 'tr-82a11b96ba4138ebf968dccd42541c7e', 's1', 'rain 雨', NULL, NULL, '741fcb4f3ca368f0', 'general', 'default', 'out_of_scope', 0.46274225068918995, '[["\u5929\u6c14", 0.46274225068918995], ["travel", 0.0029495922746289906], ["billing", 0.0027285717628327067]]', '8a5ad4dc', 0.540207341585439, 0);
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (2, 'd-a9f1e112104a9dad', 1798507350.6262422, 'tr-1120cb4470b964ff8dcd163b1a9da648', NULL, 'invoice flight', NULL, NULL, '906788a0b3ee6631', 'travel', 'model', 'confident', 0.76097762660162, '[["travel", 0.76097762660162], ["billing", 0.22157288441431053], ["\u5929\u6c14", 0.005112081301889248]]', '8a5ad4dc', 0.4605952578126905, 0);
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (3, 'i-ae31b3201470090e', 1798507350.9867535, 'tr-63c8f7f63cb6f6fe57da9676e4ecf790', NULL, 'hotel', NULL, NULL, '8d53a3e3672946bd', 'travel', 'model', 'confident', 0.98414783367881, '[["travel", 0.98414783367881], ["\u5929\u6c14", 0.005062958046623852], ["billing", 0.005056999941523131]]', '8a5ad4dc', 0.02091512436781387, 1);
INSERT INTO reach_router.decisions OVERRIDING SYSTEM VALUE VALUES (4, 'i-aa971ef2aa985796', 1798507350.9867535, 'tr-e2c7ef88351ba0b0f825327d23e5b94b', NULL, 'invoice flight', NULL, NULL, '906788a0b3ee6631', 'travel', 'model', 'confident', 0.76097762660162, '[["travel", 0.76097762660162], ["billing", 0.22157288441431053], ["\u5929\u6c14", 0.005112081301889248]]', '8a5ad4dc', 0.4605952578126905, 1);
INSERT INTO reach_router.embeddings VALUES ('8d53a3e3672946bd', '8a5ad4dc', 'travel', '[["travel", 0.9841], ["out_of_scope", 0.0057], ["\u5929\u6c14", 0.0051], ["billing", 0.0051]]', '\xd12ccd2bc53bbc26cbfcd00209bac442d9bbce1f494d36813d29f7b5312d3eeb2a1c0d0f8c9f2ac7fe5b876be830e343c6f630e1ca45df06103409ff0afb3f09');
INSERT INTO reach_router.embeddings VALUES ('906788a0b3ee6631', '8a5ad4dc', 'travel', '[["travel", 0.761], ["billing", 0.2216], ["out_of_scope", 0.0123], ["\u5929\u6c14", 0.0051]]', '\x16fbb34c1b46d91e12511cd11081b7edeff4c6f82f51f08c4b63fb9d6ceb420f0101f0ccc9ba13fd2446c956b2f41dfcd6e528bdf23ca301273109ec0af5fc33');
INSERT INTO reach_router.format VALUES (2);
INSERT INTO reach_router.labels OVERRIDING SYSTEM VALUE VALUES (1, 1798507350.702203, 'travel', '741fcb4f3ca368f0', 'd-99c68d05575122d4', 's1', 'rain 雨', NULL, NULL, '741fcb4f3ca368f0', 0, 0, 0, 0, 1);
INSERT INTO reach_router.labels OVERRIDING SYSTEM VALUE VALUES (2, 0, 'travel', '8d53a3e3672946bd', 'i-ae31b3201470090e', NULL, 'hotel', NULL, NULL, '8d53a3e3672946bd', 0, 1, 1, 0, 1);
INSERT INTO reach_router.labels OVERRIDING SYSTEM VALUE VALUES (3, 0, 'billing', '906788a0b3ee6631', 'i-aa971ef2aa985796', NULL, 'invoice flight', NULL, NULL, '906788a0b3ee6631', 1, 1, 0, 0.5394, 1);
INSERT INTO reach_router.minutes VALUES (1798507320, 'default', 'out_of_scope', 1, 0.46274225068918995);
INSERT INTO reach_router.minutes VALUES (1798507320, 'model', 'confident', 1, 0.76097762660162);
INSERT INTO reach_router.shapes VALUES ('741fcb4f3ca368f0', 1, 0.540207341585439);
INSERT INTO reach_router.shapes VALUES ('8d53a3e3672946bd', 1, 0.02091512436781387);
INSERT INTO reach_router.shapes VALUES ('906788a0b3ee6631', 2, 0.48252836532758053);
SELECT pg_catalog.setval('reach_router.decisions_id_seq', 4, true);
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
