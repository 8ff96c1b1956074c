"""From the torch encoder to the tokenizer and the ONNX graph that a bundle holds."""
