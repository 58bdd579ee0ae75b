# A code model: mostly source files, some web text, and superword BPE beside plain BPE.
corpora:
  python: {path: data/python, include: "*.py", exclude: [vendor, "*_pb2.py"]}
  web: {path: "data/web/*.jsonl.zst", field: text}

datasets:
  main: {budget: 2GB, weights: {python: 3, web: 1}, deduplicate: true, truncate_bytes: 200kB}

tokenizers:
  plain:
    vocab_size: 32768
    special_tokens: ["<|endoftext|>", "<|fim_prefix|>", "<|fim_middle|>", "<|fim_suffix|>"]
    reserved: 28
  superword: {model: superbpe, vocab_size: 32768, special_tokens: ["<|endoftext|>"]}

evaluation:
  require: {metric: round_trip, min: 1}
