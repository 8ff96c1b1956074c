"""The tagger: a small network that learns which words of a message are its ask."""
