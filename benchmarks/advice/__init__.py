"""Whether following the report's advice helps, on rows that the advice never saw."""
