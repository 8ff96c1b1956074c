"""From a request and a bundle to a decision."""
