"""How well a bundle routes labelled rows."""
