"""Which model is in service: comparing two, the gate, and the MLflow alias."""

DEFAULT_TOLERANCE = 0.02  # here, since the command's help must not wait for the gate's libraries
