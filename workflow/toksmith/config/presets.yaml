# A preset is defaults for a tokenizer's other keys. One that names no backend takes the native
# one, which gives the same files as `huggingface`.
chat:
  about: Byte-level BPE for a chat model; ChatML, single digits, and spare special tokens
  pattern: llama3
  digits: 1
  chat_template: chatml
  special_tokens: [<|endoftext|>, <|pad|>, <|im_start|>, <|im_end|>]
  reserved: 28

code-fim:
  about: Byte-level BPE for a code model; fill-in-the-middle and repository tokens, and spare ones
  pattern: llama3
  digits: 1
  special_tokens:
    - <|endoftext|>
    - <|pad|>
    - <|fim_prefix|>
    - <|fim_middle|>
    - <|fim_suffix|>
    - <|fim_pad|>
    - <|repo_name|>
    - <|file_sep|>
  reserved: 24

hf-code-bpe:
  about: Byte-level BPE for code; GPT-2 split, tokens of up to 32 bytes
  pattern: gpt2
  max_token_length: 32

sp-code-bpe:
  about: SentencePiece BPE for code; single digits, pieces that span spaces
  backend: sentencepiece
  max_token_length: 32
  sentencepiece:
    character_coverage: 0.999
    split_digits: true
    split_by_whitespace: false
    input_sentence_size: 10000000

sp-source-bpe:
  about: SentencePiece BPE for source files; the newline is a symbol of its own
  backend: sentencepiece
  vocab_size: 48000
  sentencepiece:
    character_coverage: 0.99
    split_by_whitespace: false
    user_defined_symbols: ["\n"]

lm-word:
  about: Word-level for language models; </s> opens each sequence
  model: wordlevel
  pattern: words
  <<: &language-model
    special_tokens: [<unk>, </s>, <pad>]
    roles: {bos: </s>, eos: </s>}
    template: {single: </s> $A}

lm-bpe:
  about: As lm-word, with byte-level BPE
  pattern: gpt2
  <<: *language-model

lm-unigram:
  about: As lm-word, with Unigram over characters
  backend: huggingface
  model: unigram
  pattern: metaspace
  prefix_space: true
  <<: *language-model

word-bpe:
  about: Classic BPE over lower-case characters; </w> ends a word
  vocab_size: 30000
  lowercase: true
  pattern: whitespace
  word_suffix: </w>
  special_tokens: [<bos>, <eos>, <pad>, <unk>]
  special_position: last

smiles-bpe:
  about: Byte-level BPE for SMILES, padded and truncated to one length
  pattern: gpt2
  normalize: nfkc
  trim_offsets: true
  min_frequency: 2
  special_tokens: [<unk>, <pad>, <start>, <end>]
  padding: max_length
  max_length: 256

bert-wordpiece:
  about: BERT's uncased WordPiece
  model: wordpiece
  vocab_size: 30522
  normalize: bert
  lowercase: true
  special_tokens: ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
  template: {single: "[CLS] $A [SEP]", pair: "[CLS] $A [SEP] $B:1 [SEP]:1"}

byte-unigram:
  about: Byte-level Unigram after NFKC
  backend: huggingface
  model: unigram
  vocab_size: 20000
  pattern: gpt2
  normalize: nfkc
  special_tokens: [<PAD>, <BOS>, <EOS>]

seq2seq-bpe:
  about: BPE over characters for translation, with [SOS] and [EOS] around each text
  vocab_size: 32000
  min_frequency: 3
  normalize: [nfd, strip]
  pattern: whitespace
  special_tokens: ["[UNK]", "[PAD]", "[MASK]", "[SOS]", "[EOS]"]
  template: {single: "[SOS] $A [EOS]"}

byte-bpe:
  about: Plain GPT-2-style byte-level BPE
  vocab_size: 25000
  pattern: gpt2
  min_frequency: 2

smiles-atoms:
  about: One token for each SMILES atom; an unseen atom is spelt in bytes
  model: wordlevel
  pattern: smiles
  byte_level: true
  special_tokens: [<pad>, <bos>, <eos>]

smiles-atom-bpe:
  about: BPE across SMILES atoms that keeps each atom whole
  pattern: {regex: '\S+|\s+'}
  whole_atoms: true
  special_tokens: [<pad>, <bos>, <eos>]

smiles-atoms-mlm:
  about: As smiles-atoms, with the tokens and the template of a masked language model
  model: wordlevel
  pattern: smiles
  byte_level: true
  <<: &masked
    special_tokens: [<pad>, <cls>, <sep>, <mask>]
    template: {single: <cls> $A <sep>, pair: <cls> $A <sep> $B:1 <sep>:1}

smiles-atom-bpe-mlm:
  about: As smiles-atom-bpe, for a masked language model
  pattern: {regex: '\S+|\s+'}
  whole_atoms: true
  <<: *masked

smiles-bpe-mlm:
  about: As smiles-bpe, for a masked language model
  pattern: gpt2
  normalize: nfkc
  trim_offsets: true
  min_frequency: 2
  max_length: 256
  <<: *masked
