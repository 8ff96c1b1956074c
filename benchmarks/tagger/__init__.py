"""The making of the tagger that the package ships."""
