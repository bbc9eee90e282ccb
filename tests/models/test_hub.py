"""hf:NAME: from a server of our own and, in the long tests, real models beside transformers."""

import os
import subprocess
from contextlib import contextmanager
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import numpy as np
import pytest

import minitransformer as mt
from minitransformer.runs.folder import model_folder
from tests.models.saved import change_json, reopened, save_counter
from tests.toys import COMMAND

pytest.importorskip("huggingface_hub", reason="needs the `models` extra")

MISSING = "X-Error-Code", "EntryNotFound"
GREEDY = mt.Sampling(temperature=0)
CLEAN = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
PROMPTS = ["The capital of France is", "def add(a, b):\n", "I love it 🙂 🙂", "東京 is a city in"]
LINES = ["The weather is fine today.", "She sold 12 of her old books to a student.", "Thank you!"]


@contextmanager
def hub_of(folder):
    """Our own server, with the folder's files as some/model. Gives the client's environment."""

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = folder / self.path.rpartition("/")[2]
            known = self.path.startswith("/some/model/resolve/")
            content = path.read_bytes() if known and path.is_file() else b""
            self.send_response(200 if content else 404)
            if known and path.name != "generation_config.json":  # for which, a mirror's bare 404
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


def generate(model, **environment):
    command = [*COMMAND, "generate", model, "--prompt=one", "--temperature=0", "--device=cpu"]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_a_model_is_downloaded_once_and_then_runs_offline(tmp_path):
    """It has no generation_config.json, which offline must not pass for a failed download."""
    with hub_of(save_counter(tmp_path)) as hub:
        assert generate("hf:some/model", **hub).stdout == "one two three four five\n"
        failed = generate("hf:other/model", **hub)
    assert failed.returncode == 1 and "Traceback" not in failed.stderr
    assert "hf:other/model: its config.json could not be downloaded" in failed.stderr
    assert generate("hf:some/model", HF_HUB_OFFLINE="1", **hub).stdout.endswith("four five\n")


@pytest.mark.long
def test_a_model_is_refused_before_its_weights_are_downloaded(tmp_path):
    change_json(save_counter(tmp_path) / "config.json", scale_attn_weights=False)
    with hub_of(tmp_path) as hub:
        assert "scale_attn_weights = False" in generate("hf:some/model", **hub).stderr
    assert not list((tmp_path / "cache").rglob("*.safetensors"))


def published(name, transformers):
    try:
        model_folder(f"hf:{name}")
    except mt.UserError as error:
        if "could not be downloaded" not in str(error):
            raise
        pytest.skip(f"{name} cannot be downloaded")
    return reopened(transformers, name), transformers.AutoTokenizer.from_pretrained(name)


@pytest.mark.long
@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_real_language_model_writes_the_same(name, transformers):
    theirs, tokenizer = published(name, transformers)
    ours = mt.TextGenerator.load(f"hf:{name}", device="cpu")
    for prompt in PROMPTS:
        inputs = tokenizer(prompt, return_tensors="pt")
        [ids] = theirs.generate(**inputs, max_new_tokens=6, do_sample=False)
        assert prompt + ours.generate(prompt, 6, GREEDY) == tokenizer.decode(ids, **CLEAN)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "prefix"),
    [("google-t5/t5-small", "translate English to German: "), ("Helsinki-NLP/opus-mt-en-de", "")],
)
def test_a_real_translator_writes_and_scores_the_same(name, prefix, torch, transformers):
    theirs, tokenizer = published(name, transformers)
    ours = mt.Translator.load(f"hf:{name}", device="cpu")
    inputs = tokenizer([prefix + line for line in LINES], padding=True, return_tensors="pt")
    ids = theirs.generate(**inputs, max_new_tokens=40, num_beams=1)
    texts = tokenizer.batch_decode(ids, **CLEAN)
    assert ours.translate(LINES, beam=1) == texts

    targets = tokenizer(text_target=texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        every = theirs(**inputs, labels=targets.input_ids).logits.log_softmax(-1)
    chosen = every.gather(2, targets.input_ids[..., None])[..., 0] * targets.attention_mask
    found = [each.log_probability for each in ours.score(LINES, texts)]
    np.testing.assert_allclose(found, chosen.sum(1), atol=1e-3)
