import pytest

import toksmith
from support.project import TO_EXPORT, simple
from support.texts import sentences
from toksmith.config.loading import validate
from toksmith.errors import ToksmithError
from toksmith.stages.check import gates_of


def test_names_follow_the_lists_and_gates_follow_the_names():
    lists = {"digits": [None, "3-From-Right"], "model": ["BPE", "superbpe"], "pattern": ["gpt2"]}
    config = simple(vocab_size=[300, 400], dataset=["a", "b"], superword={"max_words": 2}, **lists)
    config |= {"datasets": {"a": {}, "b": {}}}
    config["evaluation"] = {"require": {"metric": "tokens", "max": 1, "tokenizers": "t"}}
    checked = validate(config)
    names = list(checked.families)
    assert names[:3] == [
        "t-a-bpe-owndigits-300",
        "t-a-bpe-owndigits-400",
        "t-a-bpe-digits3-from-right-300",
    ]
    assert len(names) == 16 and gates_of(checked)[0].tokenizers == names
    last = checked.tokenizers["t-b-superbpe-digits3-from-right"]
    assert (last.dataset, last.pattern, last.superword.max_words) == ("b", "gpt2", 2)
    assert validate(checked.resolved()).resolved() == checked.resolved()
    assert list(validate(simple(pattern=["gpt2", {"regex": "."}])).families) == [
        "t-gpt2",
        "t-regex2",
    ]


def test_a_sweep_shares_its_shards_and_counts_and_equals_single_entries(here):
    here.write("data/a.bin", documents := sentences(300))
    config = simple(model=["bpe", "unigram", "optimal"], pattern=["gpt2", "o200k"])
    stages = [stage for stage, _ in here.run(config | {"holdout": 0}, TO_EXPORT)]
    assert [stages.count(stage) for stage in ("shard", "count", "export")] == [1, 2, 6]
    alone = toksmith.train(documents, vocab_size=300, model="unigram", pattern="gpt2")
    assert toksmith.load(here.tokenizer("t-unigram-gpt2")).matches(alone.identity)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": []}, "a list is empty"),
        ({"digits": [1, "1"]}, "a value twice"),
        ({"model": ["bpe", "bep"]}, "t-bep: no model is named bep"),
        ({"model": ["bpe", "unigram"], "superword": {}}, "`superword` needs `model: superbpe or"),
        ({"pattern": [{"regex": "."}] * 600, "digits": [1, 2]}, "over 1000 combinations"),
    ],
)
def test_a_mistake_in_a_sweep(keys, message):
    with pytest.raises(ToksmithError, match=message):
        validate(simple(**keys))
