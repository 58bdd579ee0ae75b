# SMILES: one token an atom, beside merges of whole atoms. The metrics include `split_atoms`.
corpora:
  molecules: {path: data/molecules.smi}

datasets:
  main: {deduplicate: true}

tokenizers:
  atoms: {preset: smiles-atoms}
  fragments: {preset: smiles-atom-bpe, vocab_size: 1024}

preview: ["CC(=O)Oc1ccccc1C(=O)O", "Clc1ccccc1[N+](=O)[O-]"]
