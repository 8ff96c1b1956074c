"""Other tools' exports, recognised by their content."""
