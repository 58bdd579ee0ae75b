"""A model folder whose weights fit an adapted tokenizer."""
