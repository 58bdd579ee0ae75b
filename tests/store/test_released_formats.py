"""What each release stored must keep opening. Never regenerate these files."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import toksmith
from toksmith.store.store import Store

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_its_results_open_whole(release):
    folder = RELEASED / release
    tokenizer = toksmith.load(folder / "tokenizer")
    encoded = json.loads((folder / "encoded.json").read_text())
    documents = pa.ipc.open_file(folder / "shard.arrow").read_all()["text"].to_pylist()
    ids = [number for row in tokenizer.batch_encode(documents, add_eos=True) for number in row]
    assert tokenizer.matches(encoded["tokenizer"])
    assert np.fromfile(folder / "shard.ids", encoded["dtype"]).tolist() == ids


def test_a_store_of_0_2_0_is_whole():
    store = Store(RELEASED / "0.2.0/store")
    (key,) = store.all_keys()
    assert store.entry(key).stage == "export" and not store.damaged_files(key)
    assert toksmith.load(store.path(key)).matches(
        toksmith.load(RELEASED / "0.2.0/tokenizer").identity
    )
