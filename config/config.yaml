# The demo: one tokenizer on each backend, trained on this Python's standard library.
# Edit this file, or pass your own with --configfile. config/README.md lists every key.
corpora:
  stdlib:
    path: python:stdlib
    include: "*.py"
    exclude: [site-packages, dist-packages, test, tests, idlelib]

holdout: 0.05

tokenizers:
  native: {vocab_size: 8192, special_tokens: ["<|endoftext|>"]}
  huggingface: {backend: huggingface, pattern: gpt2, vocab_size: 8192}
  sentencepiece: {backend: sentencepiece, vocab_size: 8192}
