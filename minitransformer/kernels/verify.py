"""Check, do not trust: the kernels must compute the model that the readable code describes.

A kernel steps aside for each change that it can see: a replaced piece, a subclass. This catches
the rest, such as an edit to the source, by comparing both paths on one small batch.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from minitransformer import pieces
from minitransformer.autograd import Node, Tensor, no_grad
from minitransformer.backend import to_host
from minitransformer.guard.changes import changed_parts
from minitransformer.guard.comparison import ROUNDING, Tolerance, agree, first_difference, norm
from minitransformer.guard.decoding import cache_difference, is_cacheable, searched_steps
from minitransformer.guard.probes import (
    LONGEST_PROBE,
    longest_probe,
    perturbed,
    random_sentences,
    self_check,
)
from minitransformer.kernels.devices import CPU
from minitransformer.messages import UserError, note
from minitransformer.nn import Batch, ModelConfig, Noise, Transformer
from minitransformer.optim import adam_update
from minitransformer.pieces import Table
from minitransformer.randomness import Key
from minitransformer.search import CachedDecoder, UncachedDecoder, start_decoding
from minitransformer.search.beam import best_continuations

MINIATURE = ModelConfig(vocab_size=12, layers=1, d_model=8, d_ff=8, heads=2)
# In float32, rounding can put one ReLU on the other side of zero, which moves a gradient this far.
GRADIENT_TOLERANCE = 0.02
NAMES_SHOWN = 6


def verified(table: Table, model: Any, xp: Any, *, training: bool) -> Table:
    """The table, or one without its kernels if they differ from the plain path on this model."""
    own = pieces.own_pieces(table)
    edited = source_is_edited(model.config, training)
    if not (edited or changed_parts(model) or own.keys() - pieces.SEARCH - pieces.TRAINER):
        return table
    if xp is not np:
        model.flatten(xp)
    with perturbed(model):
        if training:
            with pieces.only(own):
                check_weights(model, xp)
                warn_of_leaks(model, xp)
        # A second batch, so that a coincidence of rounding does not cost a run its speed.
        found = len(own) < len(table) and difference(table, model, xp, training, 0)
        found = found and difference(table, model, xp, training, 1)
    found = found or (len(own) < len(table) and edited)
    if found:
        note(f"Taking the plain path, which is slower: the kernels differ from it in {found}.")
        table = own
    if edited and "start_decoding" not in own and hasattr(model, "encode"):
        with pieces.only(table):
            steps = searched_steps(CachedDecoder, model, xp, longest_probe(model))
            if not is_cacheable(model, steps):
                table = {**table, "start_decoding": UncachedDecoder}
    return table


@self_check()
def source_is_edited(config: ModelConfig, training: bool) -> str:
    """Where the library's own code no longer matches the kernels, on a model of a few weights."""
    kernels, rng = CPU.table(), np.random.default_rng(0)
    with pieces.only({}):
        model = Transformer(replace(MINIATURE, norm=config.norm, positions=config.positions))
        weights, _ = model.flatten(dtype=np.float64)
    weights += rng.normal(0, 0.2, weights.shape)
    if found := difference(kernels, model, np, training, 0, LONGEST_PROBE):
        return found
    with pieces.only(kernels), no_grad():
        if cache_difference(searched_steps(start_decoding, model, np, 3)):
            return "decoding"
    arrays, results = abs(rng.normal(size=(4, 3, 5))), []
    for table in ({}, kernels):
        with pieces.only(table):
            state = arrays.reshape(4, -1).copy()
            adam_update(*state, step=3, rate=0.1, beta1=0.8, beta2=0.9, eps=0.1)
            results.append((state, best_continuations(arrays, arrays[..., 0], 4, [0])[0]))
    plain, fast = results
    both = zip(("adam_update", "best_continuations"), fast, plain, strict=True)
    return first_difference(both, Tolerance(1e-6))


@self_check()
def verified_two_passes(table: Table) -> Table:
    """As `verified`, for the loss of `consistency`, which model.loss does not reach."""
    kernel = table.get("two_pass_loss")
    if kernel is None or not pieces.is_kernel(kernel):
        return table
    with pieces.only({}):
        model = Transformer(MINIATURE)
        model.flatten(dtype=np.float64)
    outputs, results = np.random.default_rng(0).normal(size=(2, 3, model.config.d_model)), []
    constants = {"labels": np.arange(3), "smoothing": 0.1, "weight": 0.7}
    for each in ({}, {"two_pass_loss": kernel}):
        a, b = (Tensor(output, requires_grad=True) for output in outputs)
        with pieces.only(each):
            loss, term = pieces.call("two_pass_loss", model.embedding, a, b, **constants)
            loss.backward()
        results.append((loss.data, term.data, a.grad, b.grad))
    both = (("two_pass_loss", fast, plain) for plain, fast in zip(*results, strict=True))
    if not first_difference(both, Tolerance(1e-6)):
        return table
    note("Taking the plain path for two_pass_loss, which is slower: its kernel differs from it.")
    return {name: function for name, function in table.items() if name != "two_pass_loss"}


def small_batch(model: Any, xp: Any, seed: int = 0, longest: int = 7) -> Batch:
    size, longest = model.config.vocab_size, min(longest, model.config.max_length)
    sources = random_sentences(size, 2, min(longest, 5), seed=seed)
    return Batch.of(sources, random_sentences(size, longest, 1, seed=seed), xp)


def loss_and_gradients(model: Any, batch: Batch) -> tuple[Tensor, dict[str, Any]]:
    # On a GPU the plain path draws other masks, so dropout is left to the kernels' own checks.
    noise = Noise(0.1, Key(0)) if isinstance(batch.labels, np.ndarray) else Noise()
    weights = {name: w for name, w in model.all_weights().items() if w.requires_grad}
    for weight in weights.values():
        weight.grad = None
    loss = model.loss(batch, noise, 0.1)
    if loss.requires_grad:
        loss.backward()
    return loss, {name: weight.grad for name, weight in weights.items()}


def difference(
    table: Table, model: Any, xp: Any, training: bool, seed: int, longest: int = 7
) -> str:
    """The first thing in which the table's kernels differ from the plain path; empty if none."""
    results = []
    for each in (pieces.own_pieces(table), table):
        with pieces.only(each):
            batch = small_batch(model, xp, seed, longest)
            with no_grad():
                logits = model.logits(batch).data
            loss, gradients = loss_and_gradients(model, batch) if training else (Tensor(0), {})
        weights = model.all_weights()
        zero = {
            n: np.zeros(weights[n].shape, np.float32) for n, g in gradients.items() if g is None
        }
        results.append((logits, loss.data, gradients | zero))
    (logits, loss, gradients), (fast_logits, fast_loss, fast_gradients) = results
    exact = logits.dtype == np.float64
    forward = ("the logits", fast_logits, logits), ("the loss", fast_loss, loss)
    floor = 1e-3 * max((norm(to_host(each)) for each in gradients.values()), default=0)
    backward = (
        (f"the gradient of {name}", fast_gradients[name], plain)
        for name, plain in gradients.items()
    )
    return first_difference(forward, Tolerance(1e-9) if exact else ROUNDING) or first_difference(
        backward, Tolerance(1e-7 if exact else GRADIENT_TOLERANCE, norm, floor)
    )


def leaves_of(loss: Tensor) -> set[Node]:
    """The weights that a loss depends on."""
    order = pieces.REFERENCES["topological_order"](loss.node) if loss.node else []
    return {node for node in order if not node.parents}


def check_weights(model: Any, xp: Any) -> None:
    """Refuse a weight that the model does not hold, and name those that will not learn."""
    batch, weights = small_batch(model, xp), model.all_weights()
    held = {weight.node for weight in weights.values()}
    if strays := leaves_of(model.loss(batch)) - held:
        shapes = ", ".join(sorted({str(node.shape) for node in strays}))
        raise UserError(
            f"Your code uses weights of shape {shapes} that the model does not hold, so they would "
            "never be trained or saved. Make them attributes of a layer, and train with --model."
        )
    listed = set(map(id, model.parameters().values()))
    gradients = loss_and_gradients(model, batch)[1]
    idle = [name for name, g in gradients.items() if g is None or id(weights[name]) not in listed]
    if not gradients:
        raise UserError("Every weight of the model is frozen, so there is nothing to train.")
    if idle:
        note(f"Warning: no gradient reaches {some_of(idle)}. Training will not teach them.")


def warn_of_leaks(model: Any, xp: Any) -> None:
    """Such a model's loss looks good, and its translations are useless or depend on the batch."""
    size, length = model.config.vocab_size, min(6, model.config.max_length)
    sources, targets = (random_sentences(size, *[length] * 3, seed=seed) for seed in (0, 1))

    def other(ids: list[int]) -> list[int]:
        return [(token + 1) % size for token in ids]

    def middle(sources: list[list[int]], targets: list[list[int]]) -> Any:
        with no_grad():
            return model.logits(Batch.of(sources, targets, xp)).data[length : 2 * length]

    logits, half = middle(sources, targets), length // 2
    later = [targets[0], targets[1][:half] + other(targets[1][half:]), targets[2]]
    if not agree(middle(sources, later)[: half + 1], logits[: half + 1]):
        note("Warning: your decoder is not causal. It sees the token to predict, or later ones.")
    neighbours = ([other(side[0]), side[1], other(side[2])] for side in (sources, targets))
    if not agree(middle(*neighbours), logits):
        note("Warning: your code mixes the sentences of a batch, whose rows lie end to end.")


def some_of(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
