"""From descriptions and unlabelled logs to a router: labelling, a wrong model, and scale."""
