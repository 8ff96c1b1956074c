"""Asking the user's language model which agent takes a request, for `label` and `serve --llm`."""
