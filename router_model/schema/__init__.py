"""The types of a request and of a decision."""
