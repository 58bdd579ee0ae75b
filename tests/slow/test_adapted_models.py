"""Published models, adapted, and run by transformers."""

import pytest

from support.project import simple
from support.texts import sentences, source_code
from support.tools import in_consumers

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BASES = {  # With each one's number of tokens, and how it is loaded.
    "openai-community/gpt2": (50257, "AutoModelForCausalLM"),
    SMOL: (49152, "AutoModelForCausalLM"),
    "FacebookAI/roberta-base": (50265, "AutoModelForMaskedLM"),
    "google-bert/bert-base-uncased": (30522, "AutoModelForMaskedLM"),
    "google-t5/t5-small": (32100, "AutoModelForSeq2SeqLM"),
    "FacebookAI/xlm-roberta-base": (250002, "AutoModelForMaskedLM"),
}
SAME_CONFIGURATION = """
from transformers import AutoTokenizer
def facts(path):
    t = AutoTokenizer.from_pretrained(path)
    names = "special_tokens_map model_max_length padding_side truncation_side model_input_names"
    names += " chat_template clean_up_tokenization_spaces extra_special_tokens all_special_tokens"
    found = {name: getattr(t, name) for name in names.split()}
    pair = t.convert_ids_to_tokens(t("a", "b").input_ids)
    found["pair"] = [token for token in pair if token in t.all_special_tokens]
    found["flags"] = {a.content: repr(a) for a in t.added_tokens_decoder.values()}
    return found
result = [facts(path) for path in data]
"""
SAME_LOGITS = """
import torch, transformers
torch.set_grad_enabled(False)
load = getattr(transformers, data["kind"]).from_pretrained
def logits(model, ids):
    ids = torch.tensor([ids])
    more = {"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}
    return model(ids, **more).logits[0]
base, result = load(data["base"], dtype=torch.float32), []
old = transformers.AutoTokenizer.from_pretrained(data["base"])
for folder in data["folders"]:
    model, facts = load(folder, dtype=torch.float32, output_loading_info=True)
    assert not facts["missing_keys"] and not facts["mismatched_keys"], facts
    new = transformers.AutoTokenizer.from_pretrained(folder)
    old_ids = json.load(open(folder + "/old_ids.json"))
    kept = [n for n, old_id in enumerate(old_ids) if old_id is not None]
    text = "Return the name of the file."
    ids = new(text).input_ids
    assert [old_ids[n] for n in ids] == old(text).input_ids
    theirs = logits(base, old(text).input_ids)[:, [old_ids[n] for n in kept]]
    result.append(float((logits(model, ids)[:, kept] - theirs).abs().max()))
    assert logits(model, new(data["greek"]).input_ids).isfinite().all()
    for role in ("eos", "pad"):
        if (number := getattr(base.config, role + "_token_id", None)) is not None:
            assert old_ids[getattr(model.config, role + "_token_id")] == number
    if model.can_generate():
        model.generate(torch.tensor([ids]), max_new_tokens=2)
"""
UNTIED = f"""
import torch, transformers
config = transformers.Qwen2Config(
    vocab_size=49280, hidden_size=32, intermediate_size=64, num_hidden_layers=1,
    num_attention_heads=2, num_key_value_heads=2, tie_word_embeddings=False, eos_token_id=2,
)
model = transformers.Qwen2ForCausalLM(config).to(torch.bfloat16)
model.save_pretrained("old", max_shard_size="2MB")
transformers.AutoTokenizer.from_pretrained("{SMOL}").save_pretrained("old")
result = None
"""


def adapt(project, source, tokens, kind):
    greek = sentences(2000, script="greek")
    project.write("data/a.bin", greek)
    project.write("data/b.bin", ["Return the name of the file."] * 9 + source_code()[:40])
    config = simple()
    config["tokenizers"] = {
        "wide": {"extend": source, "vocab_size": tokens + 300, "embeddings": True},
        "slim": {"shrink": source, "vocab_size": tokens // 4, "embeddings": True},
        "own": {"like": source, "vocab_size": 1000},
    }
    project.snakemake(config)
    folders = ["results/models/wide", "results/models/slim"]
    data = {"base": source, "kind": kind, "folders": folders, "greek": greek[0]}
    assert max(in_consumers(project, SAME_LOGITS, data)) < 1e-3  # Sums are taken in other blocks.
    return [*folders, *(f"results/tokenizers/{name}" for name in config["tokenizers"])]


@pytest.mark.parametrize("source", BASES)
def test_the_configuration_and_the_old_logits_are_the_bases(project, source):
    folders = adapt(project, source, *BASES[source])
    theirs, *ours = in_consumers(project, SAME_CONFIGURATION, [source, *folders])
    assert ours == [theirs] * len(folders)


def test_an_untied_padded_model_in_shards_of_bfloat16(project):
    in_consumers(project, UNTIED)
    adapt(project, "old", 49152, "AutoModelForCausalLM")
    assert len(list(project.results.glob("models/wide/*.safetensors"))) > 1
