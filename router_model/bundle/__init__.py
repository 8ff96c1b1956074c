"""The folder that holds all that routing needs, and how it is read and written."""
