"""Start from an existing tokenizer: what is read out of it, and how it grows or shrinks."""
