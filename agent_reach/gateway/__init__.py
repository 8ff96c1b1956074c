"""The gateway and broker. Its folders are layers, and all of it is internal."""
