"""The glossary's names exist, and PyTorch differs from us as it says."""

import inspect
import re
from pkgutil import resolve_name

import pytest

from minitransformer.course.folders.shipped import CHECKOUT

PAGE = (CHECKOUT / "docs" / "glossary.md").read_text(encoding="utf-8")
NAMES = set(re.findall(r"`([\w.]+)`", PAGE))
OURS = ("autograd.", "backend.", "data.", "nn.", "ops.", "optim.", "pieces.", "randomness.")


def test_our_names_exist():
    names = [name for name in NAMES if name.startswith((*OURS, "search."))]
    assert len(names) > 40
    for name in names:
        resolve_name(f"minitransformer.{name}")


def test_pytorchs_names_exist():
    torch = pytest.importorskip("torch")
    names = [name for name in NAMES if name.startswith("torch.")]
    assert len(names) > 60
    for name in names:
        resolve_name(name)

    functional, layer = torch.nn.functional, torch.nn.TransformerDecoderLayer(4, 1, 4)
    for attribute in ("self_attn", "multihead_attn", "linear1", "linear2"):
        assert f"layer.{attribute}" in NAMES
        assert hasattr(layer, attribute)
    for keyword, function in {
        "is_causal": torch.nn.MultiheadAttention.forward,
        "key_padding_mask": torch.nn.MultiheadAttention.forward,
        "batch_first": torch.nn.Transformer,
        "norm_first": torch.nn.Transformer,
        "label_smoothing": functional.cross_entropy,
        "reduction": functional.cross_entropy,
    }.items():
        assert f"`{keyword}=" in PAGE
        assert keyword in inspect.signature(function).parameters


def test_pytorch_differs_as_listed():
    torch = pytest.importorskip("torch")
    functional, linear = torch.nn.functional, torch.nn.Linear(2, 3)
    assert linear.weight.shape == (3, 2)

    x, first = torch.eye(2), torch.tensor([[True, False], [True, False]])
    assert functional.scaled_dot_product_attention(x, x, x, first).equal(first.float())
    _, weights = torch.nn.MultiheadAttention(2, 1)(x, x, x, attn_mask=first)
    assert weights.equal((~first).float())

    assert inspect.signature(functional.cross_entropy).parameters["reduction"].default == "mean"
    adam = torch.optim.Adam(linear.parameters())
    assert (adam.defaults["betas"], adam.defaults["eps"]) == ((0.9, 0.999), 1e-8)
    linear(x).sum().backward()
    adam.step()
    assert linear.bias.grad.any()

    model = torch.nn.Transformer(4, 2, 1, 1, 4, batch_first=True)
    assert None not in (model.encoder.norm, model.decoder.norm)
