"""`model: optimal` and the bound, against exhaustive search and a solver of linear programmes."""

import json
import random
from itertools import combinations

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import tokenizers

import toksmith
from support.project import simple
from support.texts import sentences, source_code
from support.training import native, stock, task_of, tokens_in
from toksmith import process
from toksmith.arrays import as_arrow
from toksmith.evaluation.bound import fewest_possible
from toksmith.kernels.lattice import build_lattice
from toksmith.kernels.margins import margins
from toksmith.kernels.ragged import Ragged
from toksmith.kernels.substrings import heavy_substrings
from toksmith.kernels.toggles import Toggler
from toksmith.training import candidates
from toksmith.training.candidates import after_the_bytes
from toksmith.words.counts import WordCounts


def fewest(word, vocabulary):
    best = [0]
    for end in range(1, len(word) + 1):
        starts = [n for n in range(end) if n == end - 1 or word[n:end] in vocabulary]
        best.append(1 + min(best[n] for n in starts))
    return best[-1]


def total(words, vocabulary):
    return sum(count * fewest(word, vocabulary) for word, count in words.items())


def places(word):
    return [(a, b) for a in range(len(word)) for b in range(a + 1, len(word) + 1)]


def substrings(words):
    return sorted({word[a:b] for word in words for a, b in places(word) if b - a > 1})


def random_words(seed, count, longest, letters=b"abc"):
    draw = random.Random(seed)
    words = (bytes(draw.choices(letters, k=draw.randint(1, longest))) for _ in range(count))
    return {word: int(draw.paretovariate(0.8)) for word in words}


@pytest.mark.parametrize("seed", range(5))
def test_the_kernels_equal_their_plain_twins(seed):
    words = random_words(seed, 30, 9) | {b"a" * 30: 2}
    table = WordCounts.from_dict(words)

    def weight(piece):
        return sum(n for word, n in words.items() for a, b in places(word) if word[a:b] == piece)

    heavy = as_arrow(heavy_substrings(*table, floor=3, longest=12)).to_pylist()
    assert sorted(heavy) == [s for s in substrings(words) if len(s) <= 12 and weight(s) > 3]

    spelt = after_the_bytes(Ragged.from_bytes(heavy))
    pieces, lattice = as_arrow(spelt).to_pylist(), build_lattice(*table, spelt)
    draw = random.Random(seed)
    chosen = np.array([len(p) == 1 or set(p) == {97} or draw.random() < 0.3 for p in pieces])
    vocabulary = {piece for piece, is_in in zip(pieces, chosen, strict=True) if is_in}
    found, tokens = margins(lattice, table.counts, chosen, gains=True), total(words, vocabulary)
    others = np.arange(256, len(pieces))
    changes = Toggler(lattice, chosen).toggle(others, np.full(len(others), -np.inf), 1)
    assert found.uses.sum() == tokens
    assert changes.tolist() == [total(words, vocabulary ^ {p}) - tokens for p in pieces[256:]]
    is_new = ~chosen[256:]
    assert ((found.worth[256:] > 0) == (changes < 0))[is_new].all()


@pytest.mark.parametrize("seed", range(6))
def test_no_vocabulary_is_below_the_bound(monkeypatch, seed):
    words, size = random_words(seed, 7, 5), 1 + seed % 3
    best = min(total(words, set(chosen)) for chosen in combinations(substrings(words), size))
    assert 0.9 * best <= fewest_possible(WordCounts.from_dict(words), size, 128) <= best
    monkeypatch.setattr(candidates, "FEW_SQUARES", 0)  # Then some substrings are left out.
    assert fewest_possible(WordCounts.from_dict(words), size, 128) <= best


@pytest.mark.parametrize("seed", range(2))
def test_the_bound_is_just_below_the_linear_programmes_optimum(seed):
    words, size = random_words(seed, 120, 8, b"abcde"), 40
    pieces = {piece: number for number, piece in enumerate(substrings(words))}
    edges = [(word, a, b) for word in words for a, b in places(word)]
    nodes = {
        (word, at): n for n, (word, at) in enumerate((w, a) for w in words for a in range(len(w)))
    }
    balance = scipy.sparse.lil_array((len(nodes), len(pieces) + len(edges)))
    limits = scipy.sparse.lil_array((len(edges) + 1, balance.shape[1]))
    for row, (word, a, b) in enumerate(edges):
        balance[nodes[word, a], len(pieces) + row] = 1
        if b < len(word):
            balance[nodes[word, b], len(pieces) + row] = -1
        if b - a > 1:
            limits[row, [len(pieces) + row, pieces[word[a:b]]]] = 1, -1
    limits[len(edges), : len(pieces)] = 1
    costs = [0] * len(pieces) + [words[word] for word, _, _ in edges]
    entering = [at == 0 for _, at in nodes]
    optimum = scipy.optimize.linprog(
        costs, limits, [0] * len(edges) + [size], balance, entering, (0, 1)
    )
    bound = fewest_possible(WordCounts.from_dict(words), size, 128)
    assert 0.995 * optimum.fun <= bound <= np.ceil(optimum.fun - 1e-6)


@pytest.mark.parametrize(("keys", "rival"), [({}, "bpe"), ({"superword": {}}, "superbpe")])
def test_it_beats_its_rival_encodes_by_the_fewest_and_ignores_threads(monkeypatch, keys, rival):
    documents, keys = source_code(), keys | {"vocab_size": 2000, "special_tokens": "self"}
    task, found = task_of(documents, model="optimal", **keys), []
    for threads in (1, 3):
        monkeypatch.setattr(process, "_limit", threads)
        found.append(native.train(task))
    assert found[0] == found[1] and "self" not in found[0][0].tokens

    ours = stock(task)
    ours.encode_special_tokens = True
    (theirs := stock(task_of(documents, model=rival, **keys))).encode_special_tokens = True
    assert tokens_in(ours, documents) < 0.99 * tokens_in(theirs, documents)
    vocabulary = set(found[0][0].tokens)
    for text in [*documents[:3], documents[-1]]:
        ids, words = ours.encode(text).ids, ours.pre_tokenizer.pre_tokenize_str(text)
        assert len(ids) == sum(fewest(word, vocabulary) for word, _ in words)
        assert ours.decode(ids) == text


def test_with_the_cap_it_has_far_fewer_narrow_tokens(here):
    here.write("data/a.bin", source_code())
    here.run(simple(model=["bpe", "optimal"], vocab_size=1500, max_count_per_document=32))
    narrow = [
        here.metrics()[f"t-{m}", "main", "narrow_tokens"]["value"] for m in ("bpe", "optimal")
    ]
    assert 4 * narrow[1] <= narrow[0] > 20


def test_tokenizers_of_one_size_and_split_share_their_bound(here):
    here.write("data/a.bin", sentences(200))
    config = simple(model=["bpe", "optimal"], vocab_size=400) | {"evaluation": {"bound": True}}
    config["tokenizers"]["lossy"] = {"model": "wordpiece", "vocab_size": 100}
    built = here.run(config | {"holdout": 0.1})
    assert [name for stage, name in built if stage == "bound" and " " not in name] == ["t-bpe"]
    above, tokens = [], []
    for name in ("t-bpe", "t-optimal"):
        above.append(here.metrics()[name, "main", "above_bound"]["value"])
        library = tokenizers.Tokenizer.from_file(str(here.tokenizer(name) / "tokenizer.json"))
        tokens.append(tokens_in(library, here.documents()))
    assert 0 <= above[1] < min(0.03, above[0] / 2)
    assert tokens[0] / (1 + above[0]) == pytest.approx(tokens[1] / (1 + above[1]))
    assert ("lossy", "main", "above_bound") not in here.metrics()


def test_the_workflow_and_the_function_give_one_file(here):
    documents, keys = sentences(300), {"model": "optimal", "max_count_per_document": 1}
    here.write("data/a.bin", documents)
    here.run(simple(vocab_size=500, **keys) | {"holdout": 0})
    theirs = json.loads((here.tokenizer("t") / "tokenizer.json").read_text())
    assert toksmith.train(documents, vocab_size=500, **keys).engine.spec == theirs
