"""A running service with a store: reloads, kills, throughput, failures and a million rows."""
