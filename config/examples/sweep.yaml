# A sweep of twelve tokenizers. Those with one pattern share their word counts.
corpora:
  web: {path: data/web}

tokenizers:
  t: {model: [bpe, optimal], pattern: [gpt2, o200k], vocab_size: [8192, 16384, 32768]}

evaluation:
  baseline: t-bpe-gpt2-32768
