import random
from collections import Counter

import pytest

from support.project import TO_SHARDS, simple
from support.texts import sentences
from toksmith.arrays import read_texts
from toksmith.corpus.listing import layout
from toksmith.corpus.sampling import duplicates
from toksmith.errors import ToksmithError
from toksmith.report.accounts import PARTS


def size(documents):
    return sum(len(document.encode()) for document in documents)


def mixed(here, datasets, until=TO_SHARDS, **keys):
    config = simple(dataset=next(iter(datasets)))
    here.run(
        config | {"corpora": {"c": {"path": "data", "each": True}}, "datasets": datasets, **keys},
        until,
    )


@pytest.fixture
def corpora(here):
    lengths = random.Random(0)
    texts = {
        "latin": [text * int(lengths.paretovariate(2.5)) for text in sentences(6000)],
        "greek": sentences(2000, script="greek"),
    }
    for name, documents in texts.items():
        here.write(f"data/{name}.bin", documents)
    return texts


def test_samples_nest_repeat_and_never_meet_the_holdout(here, corpora):
    shares = {"tenth": 0.1, "fifth": 0.2, "all": 1, "more": 2.2}
    mixed(here, {name: {"proportions": {"latin": share}} for name, share in shares.items()})
    taken = {name: here.documents(f"datasets/{name}") for name in shares}
    held = set(here.documents("heldout")) & set(corpora["latin"])
    assert set(taken["tenth"]) < set(taken["fifth"])
    assert sorted([*taken["all"], *held]) == sorted(corpora["latin"])
    assert Counter(taken["more"]) == Counter(taken["all"] * 2 + taken["fifth"])
    assert abs(size(taken["fifth"]) / size(taken["all"]) - 0.2) < 0.01
    assert 80 < len(held) < 160
    mixed(here, {"tenth": {"proportions": {"latin": 0.1}}}, seed=1)
    assert len(set(here.documents("datasets/tenth")) & set(taken["tenth"])) < 150


def test_budgets_by_weight_temperature_and_characters(here, corpora):
    datasets = {
        "weights": {"budget": "200kB", "weights": {"latin": 3, "greek": 1}},
        "warm": {"budget": "200k chars", "temperature": 2},
        "repeated": {"budget": "600kB", "weights": {"greek": 1}, "max_repeats": 3},
    }
    mixed(here, datasets, holdout=0)
    greek = set(corpora["greek"])
    taken = {name: here.documents(f"datasets/{name}") for name in datasets}
    assert size(taken["weights"]) == pytest.approx(200_000, rel=0.005)
    assert size(d for d in taken["weights"] if d in greek) == pytest.approx(50_000, rel=0.005)
    pull = {name: sum(map(len, documents)) ** 0.5 for name, documents in corpora.items()}
    expected = 200_000 * pull["greek"] / sum(pull.values())
    assert sum(len(d) for d in taken["warm"] if d in greek) == pytest.approx(expected, rel=0.005)
    assert size(taken["repeated"]) == pytest.approx(600_000, rel=0.005)


def test_a_corpus_too_small_for_its_share_names_the_remedy(here, corpora):
    with pytest.raises(
        ToksmithError, match=r"of corpus greek.*Lower `budget` to \d+.*max_repeats: 2"
    ):
        mixed(here, {"d": {"budget": "800kB", "weights": {"latin": 1, "greek": 1}}})


def test_duplicates_across_shards_and_corpora(here, monkeypatch):
    monkeypatch.setattr(duplicates, "BUCKET_DOCUMENTS", 100)
    monkeypatch.setattr(layout, "_OWN_SHARD_BYTES", 1)
    documents = sentences(600)
    here.write("data/a/1.bin", documents[:400] * 2)
    here.write("data/a/2.bin", documents[300:500])
    here.write("data/b.bin", documents[100:])
    mixed(here, {"d": {"deduplicate": True}}, holdout=0.1)
    trained, held = here.documents("datasets/d"), set(here.documents("heldout"))
    assert sorted([*trained, *held]) == sorted(documents)


def test_filters_see_whole_documents_and_truncation_keeps_characters_whole(here):
    long, longer = "é long line\n" * 100_000, "another line\n" * 1_000_000
    here.write("data/a.bin", ["tiny", "ééééééé", long, longer])
    mixed(
        here,
        {
            "d": {"min_bytes": 5, "max_bytes": "2MB"},
            "cut": {"truncate_bytes": 3},
            "big": {"min_bytes": "2MB"},
        },
        holdout=0,
    )
    assert "".join(here.documents("datasets/d")) == "ééééééé" + long
    assert here.documents("datasets/cut") == ["tin", "é", "é ", "ano"]
    assert "".join(here.documents("datasets/big")) == longer


def test_one_large_file_samples_and_holds_out(here):
    text = "\n".join(sentences(50_000))
    here.write("data/a.txt", text)
    mixed(here, {"d": {"proportions": {"a": 0.5}}}, holdout=0.2)
    assert 0.4 < size(here.documents("datasets/d")) / len(text) / 0.8 < 0.6
    assert 0.1 < size(here.documents("heldout")) / len(text) < 0.3


def test_capped_heldout_text_does_not_depend_on_the_files(here, monkeypatch):
    documents, keys = sentences(3000), {"holdout": 0.5, "evaluation": {"heldout_bytes": "5kB"}}
    here.write("data/a/all.bin", documents)
    mixed(here, {"d": {}}, **keys)
    held = here.documents("heldout")
    monkeypatch.setattr(layout, "_OWN_SHARD_BYTES", 1)
    here.write("data/a/all.bin", documents[::2])
    here.write("data/a/rest.bin", documents[1::2])
    mixed(here, {"d": {}}, **keys)
    assert here.documents("heldout") == held and 4800 < size(held) <= 5000


def test_the_accounts_add_up_to_the_files_and_the_shards(here):
    documents = [*sentences(2000, script="greek"), *sentences(300, script="greek"), "x"]
    here.write("data/a/1.bin", documents)
    here.write("data/a/logo.png", b"\0" * 50)
    mix = {"proportions": {"a": 0.6}, "deduplicate": True, "min_bytes": 2, "truncate_bytes": 101}
    mixed(here, {"d": mix}, until=None, holdout=0.1, evaluation={"heldout_bytes": "9kB"})
    (row,) = here.table("accounts.csv")
    assert all(int(row[part]) > 0 for part in PARTS)
    assert int(row["found"]) == sum(int(row[part]) for part in PARTS) == size(documents) + 50
    assert int(row["trained_on"]) == size(here.documents("datasets/d"))
    assert int(row["held_out"]) == size(here.documents("heldout"))


def test_a_new_file_changes_only_its_own_part():
    files = [(f"file{n}", 1, n) for n in range(1000)]
    before, after = layout.partition(files, 100), layout.partition([*files, ("new", 1, -1)], 100)
    assert len(before) > 10
    assert len([name for name in before if before[name] != after.get(name)]) == 1


def test_the_length_filters_keep_documents_at_their_bounds(here):
    here.write("data/a.bin", ["a", "bb", "ccc", "dddd"])
    mixed(here, {"d": {"min_bytes": 2, "max_bytes": 3}}, holdout=0)
    assert here.documents("datasets/d") == ["bb", "ccc"]


def test_the_copy_that_stays_is_in_the_first_corpus_by_name(here):
    here.write("data/a.bin", ["both", "a"])
    here.write("data/b.bin", ["b", "both"])
    mixed(here, {"d": {"deduplicate": True}}, holdout=0)
    assert here.documents("datasets/d") == ["both", "a", "b"]


def test_the_bigram_model_is_fitted_on_no_heldout_text(here):
    here.write("data/a.bin", sentences(500))
    mixed(here, {"d": {}}, holdout=0.3)
    fitted = read_texts(here.folder.glob(".toksmith/store/entries/*/*/*fit.arrow"))
    assert {t for texts in fitted for t in texts.to_pylist()} == set(here.documents("datasets/d"))


def test_two_paths_may_each_hold_a_large_file_of_one_name(here, monkeypatch):
    monkeypatch.setattr(layout, "_OWN_SHARD_BYTES", 1)
    for folder in ("one", "two"):
        here.write(f"{folder}/a.txt", folder)
    here.run(simple(["one", "two"]) | {"holdout": 0}, TO_SHARDS)
    assert sorted(here.documents()) == ["one", "two"]


def test_every_small_corpus_is_trained_on_and_evaluated(here):
    texts = {f"one{n}": ["\n".join(sentences(40, n))] for n in range(60)}
    texts |= {f"few{n}": sentences(3, 100 + n) for n in range(30)}
    texts |= {"copies": ["\n".join(sentences(30, 200))] * 9, "dna": ["ACGT" * 500]}
    for name, documents in texts.items():
        here.write(f"data/{name}.bin", documents)
    mixed(here, {"d": {}}, until=None, holdout=0.1)  # The hash takes the whole of several.
    for row in here.table("accounts.csv"):
        name, found = row["corpus"], int(row["found"])
        held = [
            t for b in read_texts([here.results / f"heldout/{name}.arrow"]) for t in b.to_pylist()
        ]
        (shard,) = here.results.glob(f"datasets/d/{name}-*.arrow")
        trained = [text for batch in read_texts([shard]) for text in batch.to_pylist()]
        assert (size(trained), size(held)) == (int(row["trained_on"]), int(row["held_out"]))
        assert 0 < size(held) < 0.55 * found and found == sum(int(row[part]) for part in PARTS)
        assert all(any(piece in text for text in texts[name]) for piece in [*held, *trained])
        copies = 9 if name == "copies" else 1
        assert Counter("".join(trained + held * copies)) == Counter("".join(texts[name]))
        assert ("t", name, "tokens") in here.metrics()
