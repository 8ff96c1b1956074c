"""From a model's scores on rows that it never saw, to confidences and a threshold."""
