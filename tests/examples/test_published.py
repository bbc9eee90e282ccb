"""examples/gpt2.py, llama.py and t5.py against transformers: published and small random models."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from functools import cache
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from minitransformer import Sampling, UserError, ops
from minitransformer.autograd import check_gradients, no_grad

for package in ("huggingface_hub", "ml_dtypes", "tokenizers"):
    pytest.importorskip(package, reason="needs the `models` extra")

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
WEIGHTS, MISSING = "model.safetensors", ("X-Error-Code", "EntryNotFound")
NAMES = {
    "GPT2": "openai-community/gpt2",
    "Llama": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "T5": "google-t5/t5-small",
}
PROMPTS = [
    "The capital of France is",
    "Once upon a time",
    "def add(a, b):\n",
    "1, 2, 3, 4,",
    "Water boils at",
    "Why is the sky blue?",
    "Hello",
    "Der Bär läuft über",
    "She opened the door and",
    "Dear Sir or Madam,",
    "To bake bread, first",
    "  two   spaces",
    "I love it 🙂",
    "In 1969, people",
    "The opposite of hot is",
    '"Stop!" he',
    "東京 is a city in",
    "My dog never",
    "A matrix times a vector",
    "It rained all week, so we stayed at home and read the old books that we had found upstairs.",
]


@pytest.fixture(autouse=True)
def examples_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="needs the `oracles` extra")


@pytest.fixture
def transformers(torch):
    return pytest.importorskip("transformers", reason="needs the `oracles` extra")


def example(kind):
    return getattr(import_module(kind.lower()), kind)


def oracle(transformers, kind, name):
    auto = transformers.AutoModelForSeq2SeqLM if kind == "T5" else transformers.AutoModelForCausalLM
    return auto.from_pretrained(name, dtype="float32").eval()


@cache
def need(name):
    from huggingface_hub import hf_hub_download

    try:
        for file in ("config.json", "tokenizer.json", "model.safetensors"):
            hf_hub_download(name, file)
    except Exception as error:
        pytest.skip(f"{name} cannot be downloaded: {type(error).__name__}")


def padded(torch, rows):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], batch_first=True)


def their_logits(torch, theirs, prompts, outputs):
    """Teacher forcing, in one batch. Padding on the right is hidden by the causal mask."""
    inputs = {"input_ids": padded(torch, outputs)}
    if theirs.config.is_encoder_decoder:
        inputs = {
            "input_ids": padded(torch, prompts),
            "attention_mask": padded(torch, [[1] * len(prompt) for prompt in prompts]),
            "decoder_input_ids": inputs["input_ids"],
        }
    with torch.no_grad():
        return theirs(**inputs).logits.numpy()


@pytest.mark.parametrize("kind", NAMES)
def test_published_logits_and_greedy_text_match(kind, torch, transformers):
    need(NAMES[kind])
    ours, theirs = example(kind)(NAMES[kind]), oracle(transformers, kind, NAMES[kind])
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAMES[kind])
    texts = [f"translate English to German: {text}" if kind == "T5" else text for text in PROMPTS]
    prompts = [tokenizer(text).input_ids for text in texts]

    # Keep what generation itself computes: all of the prompt's positions, and each cached step.
    states, outputs, written = [], [], []
    name = "decoder_norm" if kind == "T5" else "norm"
    norm, generate_ids = getattr(ours, name), ours.generate_ids
    setattr(ours, name, lambda x: states.append(norm(x)) or states[-1])
    ours.generate_ids = lambda *args: outputs.append(generate_ids(*args)) or outputs[-1]
    for text, prompt in zip(texts, prompts, strict=True):
        assert ours.tokenizer.encode(text).ids == prompt
        written.append(ours.generate(text, tokens=6))
    with no_grad():
        logits = ours.logits(ops.concatenate(states, 1)).data[0]

    expected = []
    for lot in (slice(0, -1), slice(-1, None)):  # the long prompt apart, to spare the padding
        expected += list(their_logits(torch, theirs, prompts[lot], outputs[lot]))
    expected = [rows[: len(output) - 1] for rows, output in zip(expected, outputs, strict=True)]
    difference = np.abs(logits - np.concatenate(expected)).max()
    print(f"largest difference in a logit: {difference:.1e}")
    assert difference < 1e-3

    # If each token is their likeliest after the ones before it, their greedy search gives it too.
    end = theirs.generation_config.eos_token_id
    for prompt, output, rows, text in zip(prompts, outputs, expected, written, strict=True):
        start = [theirs.config.decoder_start_token_id] if kind == "T5" else prompt
        new = rows[len(start) - 1 :].argmax(-1).tolist()
        assert output == start + new
        assert end not in new[:-1] and (len(new) == 6 or new[-1] == end)
        clean = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        assert text == tokenizer.decode(output, **clean)


def test_the_manuals_lora_fine_tune_follows_pytorch(torch, transformers):
    need(NAMES["Llama"])
    page = (ROOT / "docs" / "published-models.md").read_text(encoding="utf-8")
    ours = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], ours)

    theirs = oracle(transformers, "Llama", NAMES["Llama"]).requires_grad_(False)
    rng, adapters = np.random.default_rng(0), []
    for layer in theirs.model.layers:
        for frozen in (layer.self_attn.q_proj, layer.self_attn.v_proj):
            d_out, d_in = frozen.weight.shape
            down = torch.tensor(rng.normal(0, d_in**-0.5, (d_in, 4))).float().requires_grad_()
            up = torch.zeros(4, d_out, requires_grad=True)
            frozen.register_forward_hook(lambda _, x, y, down=down, up=up: y + x[0] @ down @ up)
            adapters += [down, up]
    adam = torch.optim.Adam(adapters, lr=1e-2, betas=(0.9, 0.98), eps=1e-6)
    ids, losses = torch.tensor(ours["ids"]), []
    for _ in range(6):
        logits = theirs(ids[:, :-1]).logits[0]
        loss = torch.nn.functional.cross_entropy(logits, ids[0, 1:], reduction="sum")
        loss.backward()
        adam.step()
        adam.zero_grad()
        losses.append(loss.item())

    print("ours:", ours["losses"], "PyTorch's:", losses)
    assert ours["model"].parameter_count() == sum(adapter.numel() for adapter in adapters)
    assert losses[-1] < losses[0] / 2
    np.testing.assert_allclose(ours["losses"], losses, rtol=1e-3)


def save_small(kind, folder, torch, transformers, **changes):
    """A random model with the settings that the published one of its kind does not have."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    common = {"vocab_size": 26, "eos_token_id": None, "bos_token_id": None} | changes
    if kind == "GPT2":
        config = transformers.GPT2Config(n_embd=12, n_layer=2, n_head=3, n_positions=200, **common)
    elif kind == "Llama":
        sizes = {"hidden_size": 12, "intermediate_size": 20, "num_hidden_layers": 2, "head_dim": 6}
        heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
        config = transformers.LlamaConfig(rope_theta=500.0, **sizes, **heads, **common)
    else:
        sizes = {"d_model": 12, "d_kv": 5, "d_ff": 20, "num_layers": 1, "num_decoder_layers": 2}
        later = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        config = transformers.T5Config(num_heads=3, **sizes, **later | common)
    auto = transformers.AutoModelForSeq2SeqLM if kind == "T5" else transformers.AutoModelForCausalLM
    model = auto.from_config(config).eval()
    torch.manual_seed(0)
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    model.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({chr(ord("a") + i): i for i in range(26)}, "a"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return model


@pytest.mark.parametrize("kind", NAMES)
def test_a_saved_folder_matches_on_a_long_batch(kind, tmp_path, rng, torch, transformers):
    theirs = save_small(kind, tmp_path, torch, transformers)
    ours = example(kind)(tmp_path)
    source, ids = rng.integers(26, size=(2, 150)), rng.integers(26, size=(2, 140))
    memory = [ours.encode(source)] if kind == "T5" else []
    expected = their_logits(torch, theirs, source.tolist(), ids.tolist())
    np.testing.assert_allclose(ours.logits(ours(ids, *memory)).data, expected, atol=1e-4)

    kept = import_module("pretrained").Cache()
    parts = [ours.logits(ours(part, *memory, kept)).data for part in np.split(ids, [7, 8], axis=1)]
    np.testing.assert_allclose(np.concatenate(parts, axis=1), expected, atol=1e-4)
    assert ours.parameter_count() == theirs.num_parameters()


@pytest.mark.parametrize("saved", ["another head", "the head alone", "both alike", "in parts"])
@pytest.mark.parametrize("kind", NAMES)
def test_tied_weights_are_read_as_transformers_does(
    kind, saved, tmp_path, rng, torch, transformers
):
    model = save_small(kind, tmp_path, torch, transformers, tie_word_embeddings=True)
    arrays = load_file(tmp_path / WEIGHTS)
    [name] = (name for name, array in arrays.items() if len(array) == 26)
    arrays["lm_head.weight"] = arrays[name][:: -1 if saved == "another head" else 1].copy()
    if saved == "the head alone":
        del arrays[name]
    save_file(arrays, tmp_path / WEIGHTS, {"format": "pt"})
    if saved == "in parts":
        (tmp_path / WEIGHTS).unlink()
        model.save_pretrained(tmp_path, max_shard_size=5000)
        assert len(list(tmp_path.glob("*.safetensors"))) > 1

    ours, theirs = example(kind)(tmp_path), oracle(transformers, kind, tmp_path)
    ids = rng.integers(26, size=(1, 9))
    memory = [ours.encode(ids)] if kind == "T5" else []
    expected = their_logits(torch, theirs, ids.tolist(), ids.tolist())
    np.testing.assert_allclose(ours.logits(ours(ids, *memory)).data, expected, atol=1e-4)
    assert ours.parameter_count() == theirs.num_parameters()


def test_t5_has_room_for_a_whole_answer_and_names_a_cut(tmp_path, capsys, torch, transformers):
    save_small("T5", tmp_path, torch, transformers)  # which has no end token
    model = example("T5")(tmp_path)
    assert len(model.generate("b " * 50).split()) > 100
    assert "The answer was cut at 250 tokens" in capsys.readouterr().err

    model.end_tokens = list(range(26))
    model.generate("b")
    assert capsys.readouterr().err == ""


def test_sampling_limits_and_the_command(tmp_path, torch, transformers):
    save_small("GPT2", tmp_path, torch, transformers)
    model = example("GPT2")(tmp_path)
    logits = model.logits(model(np.array([[1, 2]]))).data[0, -1]
    draws = [model.generate_ids([1, 2], 1, Sampling(0.4, seed=seed))[-1] for seed in range(1000)]
    expected = np.exp(logits / 0.4) / np.exp(logits / 0.4).sum()
    np.testing.assert_allclose(np.bincount(draws, minlength=26) / 1000, expected, atol=0.04)

    for arguments, message in [
        (("", 5), "not empty"),
        (("b", 0), "1 token or more"),
        (("b c", 199), "200 positions"),
        (("b", 5, -1), "0 or more"),
    ]:
        with pytest.raises(UserError, match=message):
            model.generate(*arguments)

    done = run("gpt2.py", tmp_path, "--prompt", "b c", "--tokens", "5", "--temperature", "2")
    assert done.stdout.strip() == model.generate("b c", 5, temperature=2)
    assert len(done.stdout.split()) == 7
    assert "huggingface_hub" in done.stderr and not re.search(r"\| +torch$", done.stderr, re.M)

    (tmp_path / "config.json").write_text("{}", encoding="utf-8")
    with pytest.raises(UserError, match="does not give n_layer"):
        example("GPT2")(tmp_path)

    (tmp_path / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match=r"Cannot read .*model\.safetensors"):
        example("GPT2")(tmp_path)


def run(script, *arguments, **environment):
    """stderr also lists what was imported."""
    command = [sys.executable, "-X", "importtime", EXAMPLES / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


@contextmanager
def hub_of(folder):
    """Our own server, with the folder's files as some/model. Gives the client's environment."""

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = folder / self.path.rpartition("/")[2]
            known = self.path.startswith("/some/model/resolve/")
            content = path.read_bytes() if known and path.is_file() else b""
            self.send_response(200 if content else 404)
            if known:
                self.send_header("X-Repo-Commit", "0" * 40)
                self.send_header(*("ETag", sha1(content).hexdigest()) if content else MISSING)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}"
            yield {"HF_ENDPOINT": address, "HF_HOME": str(folder / "cache")}
        finally:
            server.shutdown()


def test_a_failed_download_is_explained(tmp_path):
    with hub_of(tmp_path) as hub:
        done = run("t5.py", "other/model", "--prompt", "a", **hub)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "other/model is not a folder, and its config.json could not be downloaded" in done.stderr


def save_counter(folder):
    """A GPT-2 that answers each letter with the next, saved in bfloat16 with no oracle's help."""
    from ml_dtypes import bfloat16

    vocabulary = {chr(ord("a") + i): i for i in range(26)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "truncation": {"max_length": 1, "stride": 0, "strategy": "LongestFirst"},
        "pre_tokenizer": {"type": "Whitespace"},
        "decoder": {"type": "Fuse"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "a"},
    }
    config = {"n_layer": 0, "layer_norm_epsilon": 1e-5, "eos_token_id": vocabulary["f"]}
    for name, content in {"tokenizer": tokenizer, "config": config}.items():
        (folder / f"{name}.json").write_text(json.dumps(content), encoding="utf-8")
    arrays = {"wte.weight": np.eye(26), "lm_head.weight": np.eye(26, k=-1)}
    arrays |= {"wpe.weight": np.zeros((50, 26)), "ln_f.weight": np.ones(26)}
    arrays |= {"ln_f.bias": np.zeros(26)}
    save_file({n: array.astype(bfloat16) for n, array in arrays.items()}, folder / WEIGHTS)


@pytest.mark.parametrize(
    ("generation", "text"),
    [({"eos_token_id": [25, 3]}, "bcd"), ({"eos_token_id": 7}, "bcdefgh"), ({}, "bcdef")],
)
def test_generation_stops_where_the_generation_config_says(generation, text, tmp_path):
    save_counter(tmp_path)
    (tmp_path / "generation_config.json").write_text(json.dumps(generation), encoding="utf-8")
    assert example("GPT2")(tmp_path).generate("b c") == text


def test_a_model_is_downloaded_once_and_then_runs_offline(tmp_path):
    """It has no generation_config.json, which offline must not pass for a failed download."""
    save_counter(tmp_path)
    command = "gpt2.py", "some/model", "--prompt", "b c"
    with hub_of(tmp_path) as hub:
        assert run(*command, **hub).stdout == "bcdef\n"
    assert run(*command, HF_HUB_OFFLINE="1", **hub).stdout == "bcdef\n"


@pytest.mark.parametrize(
    ("kind", "config", "message"),
    [
        ("GPT2", {"model_type": "llama"}, "model_type = 'llama'. This example runs 'gpt2'"),
        ("GPT2", {"activation_function": "relu"}, "activation_function = 'relu'"),
        ("Llama", {"rope_scaling": {"rope_type": "llama3"}}, "rope_scaling = "),
        ("Llama", {"rope_parameters": {"rope_type": "llama3"}}, "rope_type = 'llama3'"),
        ("Llama", {"attention_bias": True}, "attention_bias = True"),
        ("T5", {"feed_forward_proj": "gated-silu"}, "runs 'relu' or 'gated-gelu'"),
        ("T5", {"model_type": "t5"}, r"has no tokenizer\.json"),
        ("T5", {"dense_act_fn": "silu"}, "dense_act_fn = 'silu'"),
    ],
)
def test_what_is_unsupported_or_missing_is_named(kind, config, message, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(config), encoding="utf-8-sig")
    with pytest.raises(UserError, match=message):
        example(kind)(tmp_path)


def test_the_gradients_of_the_examples_own_ops(rng):
    rms_norm, rotate = import_module("pretrained").rms_norm, import_module("llama").rotate
    x, radians = rng.normal(size=(2, 3, 5, 4)), rng.normal(size=(5, 2))
    check_gradients(lambda x, gain: rms_norm(x, gain, eps=0.1), x[0], rng.normal(size=4))
    check_gradients(lambda x: rotate(x, cos=np.cos(radians), sin=np.sin(radians)), x)


@pytest.mark.parametrize("name", ["gpt2", "llama", "t5", "pretrained", "checkpoint"])
def test_an_example_is_at_most_200_lines(name):
    assert len((EXAMPLES / f"{name}.py").read_bytes().splitlines()) <= 200
