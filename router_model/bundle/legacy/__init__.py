"""Code that exists only to read bundles of earlier formats."""
