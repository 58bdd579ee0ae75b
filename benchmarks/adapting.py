"""`extend`, `shrink` and `embeddings` on published models."""

import json
import subprocess
import sys
from pathlib import Path

import tokenizers
from huggingface_hub import hf_hub_download

from harness import COMPARISON, ROOT, Bench, Table, faster, process, typical, verdict
from toksmith.arrays import read_texts

GPT2, XLM = "openai-community/gpt2", "FacebookAI/xlm-roberta-base"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
UNTUNED = {"ru": "rus_Cyrl", "ko": "kor_Hang"}
BPE_CONTINUE = """
import sys, pathlib, bpe_continue, pyarrow, tokenizers
shards = sorted(pathlib.Path(sys.argv[2]).glob("*.arrow"))
columns = [pyarrow.ipc.open_file(path).read_all()["text"] for path in shards]
texts = [text for column in columns for text in column.to_pylist()]
base = tokenizers.Tokenizer.from_file(sys.argv[1])
bpe_continue.continue_training(base, texts=texts, vocab_size=66641).save("continued.json")
"""


def extending(bench: Bench) -> list[Table]:
    times, counts = [COMPARISON], [["Held-out tokens", "Toksmith", "bpe-continue", "Target"]]
    base = hf_hub_download(GPT2, "tokenizer.json")
    for corpus in ("multilingual", "prose"):

        def once(corpus=corpus):
            bench.run(bench.config(corpus, extend=base, vocab_size=66641))
            return bench.jobs("count", "combine", "train")

        ours = typical(once).seconds
        script = [sys.executable, "-c", BPE_CONTINUE, base, bench.results / "datasets/all"]
        theirs = process(script, bench.scratch).seconds
        times.append(faster(f"16,384 more for {corpus}", ours, "bpe-continue", theirs, 10))
        tokens = bench.metric("t", "tokens")
        peer = _held_out_tokens(bench, (bench.scratch / "continued.json").read_text())
        counts.append([corpus, f"{tokens:,.0f}", f"{peer:,}", verdict("no more", tokens <= peer)])
    return [times, counts]


def shrinking(bench: Bench) -> list[Table]:
    cut = [["GPT-2 cut to 8,192", "Held-out tokens against its first merges", "Target"]]
    spec = json.loads(Path(hf_hub_download(GPT2, "tokenizer.json")).read_text())
    spec["model"]["merges"] = spec["model"]["merges"][: 8192 - 257]
    for corpus in ("code", "other"):
        bench.run(bench.config(corpus, shrink=GPT2, vocab_size=8192))
        change = bench.metric("t", "tokens") / _held_out_tokens(bench, json.dumps(spec)) - 1
        cut.append([corpus, f"{change:+.1%}", verdict("-12%", change <= -0.12)])

    folder = _adapted(bench, shrink=XLM, vocab_size=67000)
    files = [_flores(bench, language) for language in UNTUNED.values()]
    old = Path(hf_hub_download(XLM, "model.safetensors")).stat().st_size / 1e6
    new = (folder / "model.safetensors").stat().st_size / 1e6
    rows = [["xlm-roberta-base", "Base", "Shrunk to 67,000", "Target"]]
    rows.append(["Weights", f"{old:,.0f} MB", f"{new:,.0f} MB", verdict("half", 2 * new <= old)])
    accuracies = (_quality("masked", source, *files) for source in (XLM, folder))
    for language, theirs, ours in zip(UNTUNED.values(), *accuracies, strict=True):
        holds = verdict("within a point", ours >= theirs - 0.01)
        rows.append([f"Masked words, {language}", f"{theirs:.1%}", f"{ours:.1%}", holds])
    return [cut, rows]


def new_rows(bench: Bench) -> list[Table]:
    folder = _adapted(bench, extend=SMOL, vocab_size=57344)
    languages = [*UNTUNED.values(), "eng_Latn"]
    files = [_flores(bench, language) for language in languages]
    runs = (("bits", SMOL), ("resized", SMOL, folder), ("bits", folder))
    figures = [_quality(*run, *files) for run in runs]
    rows = [["Bits a byte", "Base", "`resize_token_embeddings`", "Toksmith", "Target"]]
    for language, base, resized, ours in zip(languages, *figures, strict=True):
        holds = verdict("30% below the resize", ours <= 0.7 * resized)
        if language == "eng_Latn":
            holds = verdict("within 0.5% of the base", ours <= 1.005 * base)
        rows.append([language, f"{base:.3f}", f"{resized:.3f}", f"{ours:.3f}", holds])
    return [rows]


def _adapted(bench: Bench, **recipe) -> Path:
    corpora = {name: str(bench.corpora / f"multilingual/{name}.bin") for name in UNTUNED}
    bench.run({"corpora": corpora, "tokenizers": {"t": {"embeddings": True, **recipe}}})
    return bench.results / "models/t"


def _flores(bench: Bench, language: str) -> Path:
    return bench.corpora / f"flores/devtest/{language}.devtest"


def _held_out_tokens(bench: Bench, source: str) -> int:
    library = tokenizers.Tokenizer.from_str(source)
    library.encode_special_tokens = True
    batches = read_texts(bench.results.glob("heldout/*.arrow"))
    found = (library.encode_batch_fast(texts.to_pylist()) for texts in batches)
    return sum(len(one.ids) for batch in found for one in batch)


def _quality(*arguments) -> list[float]:
    """In the environment of the slow tests, since transformers here would slow every export."""
    sys.path.append(str(ROOT / "tests"))
    from support.tools import consumers

    command = [consumers() / "python", Path(__file__).with_name("model_quality.py"), *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
