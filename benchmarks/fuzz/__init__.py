"""Coverage-guided fuzzing of the parsers that this project wrote."""
