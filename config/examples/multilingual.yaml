# Many languages: small ones are sampled up, and merges are shared out for even token counts.
corpora:
  languages: {path: data/languages, each: true}  # A corpus for each file or sub-folder.

datasets:
  main: {budget: 2GB, temperature: 3, max_repeats: 4}

tokenizers:
  plain: {vocab_size: 65536}
  fair: {model: parity-bpe, vocab_size: 65536, balance: {path: data/balance}}

evaluation:
  parallel: {path: data/parallel, reference: en}  # Other sentences than the balancing set's.
