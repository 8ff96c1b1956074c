"""Reading users' text, YAML and JSON files, with errors that name the line."""
