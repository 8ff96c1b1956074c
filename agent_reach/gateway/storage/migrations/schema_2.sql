-- What format 2 adds for the broker. Each `value` is JSON.

CREATE TABLE workflows (id TEXT PRIMARY KEY, at REAL NOT NULL, value BLOB NOT NULL);
-- Agents that an operator has taken out.
CREATE TABLE suspensions (id TEXT PRIMARY KEY, at REAL NOT NULL, value BLOB NOT NULL);
-- Agents that have been connected.
CREATE TABLE sightings (id TEXT PRIMARY KEY, at REAL NOT NULL, value BLOB NOT NULL);
CREATE TABLE alerts (id TEXT PRIMARY KEY, at REAL NOT NULL, value BLOB NOT NULL);
-- The agent that a session last had for a capability.
CREATE TABLE affinities (id TEXT PRIMARY KEY, at REAL NOT NULL, value BLOB NOT NULL);
