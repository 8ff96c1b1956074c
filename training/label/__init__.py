"""Labels and examples from the user's own language model. It needs the `label` extra alone."""
