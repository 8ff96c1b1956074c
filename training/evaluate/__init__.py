"""How well a bundle routes labelled rows, and whether it may replace another."""

DEFAULT_TOLERANCE = 0.02  # here, since the command's help must not wait for the gate's libraries
