"""The fast path's student: a small network that predicts the encoder's similarities."""
