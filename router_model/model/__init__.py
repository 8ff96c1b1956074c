"""The classifier: from a text to a calibrated probability for each agent."""
