"""What the pages for labelling ask: groups, the review queue, search and the given labels."""
