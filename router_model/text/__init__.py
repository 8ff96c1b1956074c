"""Plain functions on strings: normalisation, words, scripts and masking."""
