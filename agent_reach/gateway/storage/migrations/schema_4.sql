-- What format 4 adds: whose each row is, and an end to every stored text.
-- `owner` names the key that sent the task. A row with none is shown only to admins.

ALTER TABLE tasks ADD COLUMN owner TEXT;
ALTER TABLE tasks ADD COLUMN user_id TEXT;
ALTER TABLE spans ADD COLUMN owner TEXT;
ALTER TABLE spans ADD COLUMN user_id TEXT;

-- Texts that were never to expire count their retention from now, so an upgrade deletes none.
ALTER TABLE audit ADD COLUMN owner TEXT;
-- Since when the arguments and the result are kept. It is null once they are erased.
ALTER TABLE audit ADD COLUMN kept_since REAL;
UPDATE audit SET kept_since = CAST(strftime('%s', 'now') AS REAL);
DROP INDEX anonymous_calls;
CREATE INDEX calls_with_text ON audit (at) WHERE kept_since IS NOT NULL;

ALTER TABLE feedback RENAME TO feedback_3;
CREATE TABLE feedback (id TEXT PRIMARY KEY, at REAL NOT NULL, user_id TEXT, row BLOB NOT NULL);
INSERT INTO feedback
  SELECT printf('hint-%012d', rowid), CAST(strftime('%s', 'now') AS REAL), NULL, row FROM feedback_3;
DROP TABLE feedback_3;

-- A grant holds for the tasks of its owner. One whose owner is empty holds for all.
ALTER TABLE grants RENAME TO grants_3;
CREATE TABLE grants (
  user_id TEXT, agent TEXT, tool TEXT, session_id TEXT, owner TEXT, allowed INTEGER NOT NULL,
  PRIMARY KEY (user_id, agent, tool, session_id, owner)
) WITHOUT ROWID;
INSERT INTO grants SELECT user_id, agent, tool, session_id, '', allowed FROM grants_3;
DROP TABLE grants_3;

-- The large inputs and outputs of each user's tasks, which lie in the object store.
CREATE TABLE objects (user_id TEXT, id TEXT, at REAL NOT NULL, PRIMARY KEY (user_id, id));
