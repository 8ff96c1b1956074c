-- What format 2 adds: the capability files, as JSON, of agents added to the running service.

CREATE TABLE agents (name TEXT PRIMARY KEY, at REAL NOT NULL, file TEXT NOT NULL);
