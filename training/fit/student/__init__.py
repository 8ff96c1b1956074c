"""The fast path's student: a small network that learns to guess what the encoder would find."""
