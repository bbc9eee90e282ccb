"""Small models in the Hugging Face layout, which speak the number words of tests/toys.py."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from minitransformer.data.tokenizer import train_tokenizer
from tests.toys import PAIRS, WORDS

WEIGHTS = "model.safetensors"
PREFIX = ["translate", "English", "German", "French", "to", ":"]
ENTRIES = ["<pad>", "</s>", "<unk>", *WORDS, *WORDS.values(), *PREFIX, "Then", ",", "."]
SIZE = 32  # rounded up, as T5's is
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 1, "num_decoder_layers": 2}
T5 |= {"num_heads": 3, "decoder_start_token_id": 0, "relative_attention_max_distance": 20}
T5 |= {"task_specific_params": {"translation_en_to_de": {}, "translation_en_to_fr": {}}}
LLAMA = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "head_dim": 8}
LLAMA |= {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 64}
ROPE = {"rope_type": "llama3", "rope_theta": 500.0, "factor": 8.0, "low_freq_factor": 1.0}
ROPE |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 48}
MARIAN = {"d_model": 16, "encoder_layers": 2, "decoder_layers": 1, "max_position_embeddings": 64}
MARIAN |= {"encoder_attention_heads": 2, "decoder_attention_heads": 4, "scale_embedding": True}
MARIAN |= {"encoder_ffn_dim": 24, "decoder_ffn_dim": 8, "activation_function": "swish"}
CONFIGS = {
    "marian": ("marian", MARIAN),
    "t5": ("t5", T5),
    "t5 1.1": ("t5", T5 | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
    "gpt2": ("gpt2", {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 64}),
    "llama": ("llama", LLAMA),
    "llama 3": (
        "llama",
        LLAMA | {"rope_parameters": ROPE, "attention_bias": True, "mlp_bias": True},
    ),
}


def write_json(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")


def change_json(path, **changes):
    write_json(path, json.loads(path.read_bytes()) | changes)


def write_words(folder, adds_start=False):
    pytest.importorskip("tokenizers", reason="needs the `models` extra")
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    vocabulary = {entry: token for token, entry in enumerate(ENTRIES)}
    text = {"Sequence": {"id": "A", "type_id": 0}}
    template = {
        "type": "TemplateProcessing",
        "single": [{"SpecialToken": {"id": "<pad>", "type_id": 0}}, text],
        "pair": [text],
        "special_tokens": {"<pad>": {"id": "<pad>", "ids": [0], "tokens": ["<pad>"]}},
    }
    content = {
        "version": "1.0",
        "added_tokens": [{"id": i, "content": ENTRIES[i], "special": True} | flags for i in (0, 1)],
        "truncation": {"max_length": 1, "stride": 0, "strategy": "LongestFirst"},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": template if adds_start else None,
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "<unk>"},
    }
    write_json(folder / "tokenizer.json", content)


def write_subwords(folder):
    """As in OPUS-MT: a model for each side, the end token first, and the padding last."""
    entries = ["</s>", "<unk>"]
    for index, side in enumerate(("source", "target")):
        tokenizer = train_tokenizer([pair[index] for pair in PAIRS[:30]], 300)
        (folder / f"{side}.spm").write_bytes(tokenizer.model)
        entries += [e for e in tokenizer.pieces(range(tokenizer.size)) if not e.startswith("<")]
    entries = [*dict.fromkeys(entries), "<pad>"]
    write_json(folder / "vocab.json", {entry: token for token, entry in enumerate(entries)})
    write_json(folder / "tokenizer_config.json", {"source_lang": "en", "target_lang": "de"})
    pad = len(entries) - 1
    ids = {"eos_token_id": 0, "pad_token_id": pad, "decoder_start_token_id": pad}
    return ids | {"vocab_size": len(entries), "forced_eos_token_id": None}


def save_random(kind, folder, torch, transformers, **changes):
    """Saved by transformers, which also gives the model back."""
    family, sizes = CONFIGS[kind]
    folder.mkdir(exist_ok=True)
    ids = {"vocab_size": SIZE, "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 0}
    if family == "marian":
        ids = write_subwords(folder)
    else:
        write_words(folder, adds_start=kind == "llama 3")
    config = transformers.AutoConfig.for_model(family, **sizes | ids | changes)
    model = auto(transformers, config).from_config(config).eval()
    torch.manual_seed(0)
    for name, weight in model.state_dict().items():
        if "embed_positions" not in name:
            is_gain = weight.ndim == 1 and name.endswith("weight")
            torch.nn.init.normal_(weight, mean=float(is_gain), std=0.4)
    if family == "marian":
        model.generation_config.bad_words_ids = [[ids["pad_token_id"]]]
    model.save_pretrained(folder)
    return model


def auto(transformers, config):
    kind = "Seq2SeqLM" if config.is_encoder_decoder else "CausalLM"
    return getattr(transformers, f"AutoModelFor{kind}")


def reopened(transformers, name):
    config = transformers.AutoConfig.from_pretrained(name)
    return auto(transformers, config).from_pretrained(name, dtype="float32").eval()


def save_counter(folder):
    """A GPT-2 that answers each word with the next, saved in bfloat16 with no oracle's help."""
    bfloat16 = pytest.importorskip("ml_dtypes", reason="needs the `models` extra").bfloat16
    write_words(folder)
    sizes = {"n_layer": 1, "n_embd": SIZE, "n_head": 1, "n_inner": 1, "n_positions": 12}
    ids = {"vocab_size": SIZE, "eos_token_id": ENTRIES.index("six")}
    write_json(folder / "config.json", {"model_type": "gpt2"} | sizes | ids)
    arrays = {"wte.weight": np.eye(SIZE), "lm_head.weight": np.eye(SIZE, k=-1)}
    arrays["wpe.weight"] = np.zeros((12, SIZE))
    for norm in ("h.0.ln_1", "h.0.ln_2", "ln_f"):
        arrays |= {f"{norm}.weight": np.ones(SIZE), f"{norm}.bias": np.zeros(SIZE)}
    shapes = {"attn.c_attn": (SIZE, 3 * SIZE), "attn.c_proj": (SIZE, SIZE)}
    for name, shape in (shapes | {"mlp.c_fc": (SIZE, 1), "mlp.c_proj": (1, SIZE)}).items():
        arrays |= {f"h.0.{name}.weight": np.zeros(shape), f"h.0.{name}.bias": np.zeros(shape[1])}
    save_file({name: array.astype(bfloat16) for name, array in arrays.items()}, folder / WEIGHTS)
    return folder
