"""Each architecture beside transformers, on small random weights that transformers saved."""

import re
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import minitransformer as mt
from minitransformer.autograd import check_gradients
from minitransformer.models import folder as published
from minitransformer.models.base import EncoderDecoder
from minitransformer.models.layers import rms_norm
from minitransformer.models.llama import rotate
from minitransformer.models.lora import add_adapters
from minitransformer.nn import Batch
from minitransformer.optim import Adam
from minitransformer.runs.folder import read_config, read_model
from tests.models.saved import CONFIGS, ENTRIES, LLAMA, SIZE, WEIGHTS, reopened
from tests.toys import PAIRS, VERSES

GREEDY = mt.Sampling(temperature=0)
LINES = ["one two", "three four five six seven twelve one two three", "six", "two four six"]
TRANSLATORS = [
    kind
    for kind, (family, _) in CONFIGS.items()
    if issubclass(published.architectures()[family], EncoderDecoder)
]
WRITERS = [kind for kind in CONFIGS if kind not in TRANSLATORS]


def opened(folder):
    """Our model, and the published id of each of ours."""
    config, tokenizer = read_config(folder, None)
    return read_model(folder, config.settings), tokenizer.config.published_ids()


def padded(torch, rows, value=0):
    rows = [torch.tensor(row) for row in rows]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=value)


def uneven_batch(rng, size):
    return [
        [rng.integers(size, size=n).tolist() for n in side] for side in ([45, 3, 9], [5, 50, 1])
    ]


def their_logits(torch, theirs, order, sources, targets):
    """Of a padded batch, packed as ours are, and with the columns in our order."""
    config = theirs.config
    start = config.decoder_start_token_id if config.is_encoder_decoder else config.bos_token_id
    inputs = {"input_ids": padded(torch, [[start, *order[target[:-1]]] for target in targets])}
    if config.is_encoder_decoder:
        inputs = {
            "input_ids": padded(torch, [order[source] for source in sources]),
            "attention_mask": padded(torch, [[1] * len(source) for source in sources]),
            "decoder_input_ids": inputs["input_ids"],
        }
    rows = zip(theirs(**inputs).logits, targets, strict=True)
    return torch.cat([logits[: len(target)] for logits, target in rows])[:, order]


def assert_same_logits(torch, folder, theirs, rng):
    ours, order = opened(folder)
    pairs = uneven_batch(rng, len(order))
    expected = their_logits(torch, theirs, order, *pairs).detach()
    np.testing.assert_allclose(ours.logits(Batch.of(*pairs)).data, expected, atol=5e-4)
    return ours


@pytest.mark.parametrize("kind", CONFIGS)
def test_the_logits_of_a_padded_batch(kind, saved, torch, rng, table):
    assert_same_logits(torch, *saved(kind), rng)


def test_the_architecture_that_the_manual_adds(saved, torch, rng, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "published-models.md").read_text(encoding="utf-8")
    defined = {}
    exec(re.search(r"# minitransformer/models/qwen2.py\n(.*?)```", page, re.DOTALL)[1], defined)
    monkeypatch.setitem(published.architectures(), "qwen2", defined["Qwen2"])
    monkeypatch.setitem(CONFIGS, "qwen2", ("qwen2", LLAMA | {"head_dim": 4}))
    assert_same_logits(torch, *saved("qwen2"), rng)


@pytest.mark.parametrize("how", ["another head", "the head alone", "both alike", "in parts"])
@pytest.mark.parametrize("kind", ["t5", "gpt2", "llama"])
def test_tied_weights_are_read_as_transformers_does(kind, how, saved, rng, torch, transformers):
    folder, model = saved(kind, tie_word_embeddings=True, vocab_size=29)
    arrays = load_file(folder / WEIGHTS)
    [name] = (name for name, array in arrays.items() if len(array) == 29)
    arrays["lm_head.weight"] = arrays[name][:: -1 if how == "another head" else 1].copy()
    if how == "the head alone":
        del arrays[name]
    save_file(arrays, folder / WEIGHTS, {"format": "pt"})
    if how == "in parts":
        (folder / WEIGHTS).unlink()
        model.save_pretrained(folder, max_shard_size=5000)
        assert len(list(folder.glob("*.safetensors"))) > 1
    theirs = reopened(transformers, folder)
    ours = assert_same_logits(torch, folder, theirs, rng)
    assert ours.parameter_count() == theirs.num_parameters()


@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize("kind", TRANSLATORS)
def test_translations(kind, beam, saved, torch, transformers):
    """The searches differ in their length penalty and their rules for ending, so both are off."""
    size = {} if kind == "marian" else {"vocab_size": len(ENTRIES), "n_positions": 64}
    folder, theirs = saved(kind, **size)
    translator = mt.Translator.load(folder, device="cpu")
    order = translator.tokenizer.config.published_ids()
    if kind == "marian":
        tokenizer = transformers.MarianTokenizer.from_pretrained(folder)
        sources = tokenizer(LINES).input_ids
        targets = [order[ids].tolist() for ids in translator.encode_targets(["eins zwölf"])]
        assert targets == tokenizer(text_target=["eins zwölf"]).input_ids
        translator.tokenizer.suppressed = []  # transformers bans it after the softmax
    else:
        words = (f"translate English to German : {line} </s>".split() for line in LINES)
        sources = [[ENTRIES.index(word) for word in each] for each in words]
    assert [order[ids].tolist() for ids in translator.encode(LINES)] == sources

    translator.settings = translator.settings.changed({"max_length": 8})
    found = translator.search(translator.encode(LINES), beam=beam, alpha=0)
    unknown, end = order[:2].tolist()
    expected = theirs.generate(
        input_ids=padded(torch, sources),
        attention_mask=padded(torch, [[1] * len(source) for source in sources]),
        num_beams=beam,
        use_cache=False,  # theirs fails with more decoder layers than encoder layers
        max_new_tokens=8,
        bad_words_ids=[[unknown]],
        begin_suppress_tokens=[end],
        **{"length_penalty": 0.0, "early_stopping": "never"} if beam > 1 else {},
    )
    expected = [row[1 : [*row, end].index(end, 1)] for row in expected.tolist()]
    assert [order[ids].tolist() for ids in found] == expected
    if kind == "marian":
        texts = tokenizer.batch_decode(expected, skip_special_tokens=True)
        assert translator.tokenizer.decode(found) == texts


@pytest.mark.parametrize("kind", WRITERS)
def test_greedy_text(kind, saved, torch, capsys):
    folder, theirs = saved(kind)
    generator = mt.TextGenerator.load(folder, device="cpu")
    for line in LINES:
        prompt = [0] * (kind == "llama 3") + [ENTRIES.index(word) for word in line.split()]
        unused = list(range(len(ENTRIES), SIZE))
        [ids] = theirs.generate(
            input_ids=torch.tensor([prompt]),
            attention_mask=torch.ones(1, len(prompt), dtype=int),
            max_new_tokens=20,
            suppress_tokens=unused,
        ).tolist()
        expected = " ".join(ENTRIES[token] for token in ids if token > 1)
        assert line + generator.generate(line, 20, GREEDY) == expected
    assert "slower" not in capsys.readouterr().err


@pytest.mark.parametrize("kind", CONFIGS)
def test_lora_steps(kind, saved, torch, rng, table):
    folder, theirs = saved(kind)
    (ours, order), adapters = opened(folder), []
    add_adapters(ours, 2, seed=0)
    downs = [w.data for name, w in ours.parameters().items() if name.endswith("down")]
    # Both list the attentions in one order, but theirs not always with the query first.
    layers = dict(theirs.requires_grad_(False).named_modules())
    roles = [[m for n, m in layers.items() if n.endswith(ends)] for ends in ROLES]
    for index, down in enumerate(downs):
        frozen = roles[index % 2][index // 2]
        width = 16 if kind == "gpt2" else frozen.weight.shape[0]
        down, up = torch.tensor(down).requires_grad_(), torch.zeros(2, width, requires_grad=True)
        place = (index % 2 * 32, 32 - index % 2 * 32) if kind == "gpt2" else (0, 0)

        def adapt(_, x, y, down=down, up=up, place=place):
            return y + torch.nn.functional.pad(x[0] @ down @ up, place)

        frozen.register_forward_hook(adapt)
        adapters += [down, up]

    pairs = uneven_batch(rng, len(order))
    batch, found, expected = Batch.of(*pairs), [], []
    adam = Adam(*ours.flatten(), eps=1e-3)
    their_adam = torch.optim.Adam(adapters, lr=1e-2, betas=(0.9, 0.98), eps=1e-3)
    for _ in range(4):
        logits, labels = their_logits(torch, theirs, order, *pairs), torch.tensor(batch.labels)
        their_loss = torch.nn.functional.cross_entropy(logits, labels.long(), reduction="sum")
        for loss, losses in ((ours.loss(batch), found), (their_loss, expected)):
            loss.backward()
            losses.append(loss.item())
        adam.step(1e-2)
        their_adam.step()
        their_adam.zero_grad()
    assert found[-1] < found[0]
    np.testing.assert_allclose(found[0] - np.array(found[1:]), -np.diff(expected).cumsum(), 1e-2)


ROLES = (".q", ".q_proj", ".c_attn"), (".v", ".v_proj", ".c_attn")


@pytest.mark.usefixtures("no_curves")
@pytest.mark.parametrize(
    ("kind", "lora"), [("marian", 2), ("t5", None), ("t5 1.1", 2), ("gpt2", 2), ("llama 3", None)]
)
def test_transformers_loads_a_fine_tuned_model(
    kind, lora, saved, tmp_path, rng, torch, transformers
):
    folder, before = saved(kind)
    data = tmp_path / "data.tsv"
    rows = "".join(f"{source}\t{target}\n" for source, target in PAIRS[:60])
    data.write_text(rows if kind in TRANSLATORS else VERSES, encoding="utf-8")
    settings = {"batch_tokens": 64, "rate_scale": 3, "threads": 1, "max_length": 24}
    given = {"data" if kind in TRANSLATORS else "text": data, "settings": settings, "lora": lora}
    run = mt.train(init=folder, steps=2, out=tmp_path / "run", device="cpu", **given)

    theirs = reopened(transformers, mt.export(run.folder, out=tmp_path / "export"))
    ours = assert_same_logits(torch, run.folder, theirs, rng)
    assert_same_logits(torch, tmp_path / "export", theirs, rng)
    old, new = before.state_dict(), theirs.state_dict()
    changed = [name for name in old if not torch.equal(old[name], new[name])]
    adapted = [name for name in old if name.removesuffix(".weight").endswith(sum(ROLES, ()))]
    assert changed == adapted if lora else len(changed) > len(adapted)
    if not lora:
        assert ours.all_weights().keys() == load_file(run.folder / WEIGHTS).keys()


def test_the_gradients_of_their_own_ops(rng):
    x, angles = rng.normal(size=(5, 12)), rng.normal(size=(5, 2))
    check_gradients(lambda x, gain: rms_norm(x, gain, eps=0.1), x, rng.normal(size=12))
    check_gradients(lambda x: rotate(x, angles=angles), x)
