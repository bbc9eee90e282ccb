"""What gpt2.py, llama.py and t5.py share: RMSNorm, the cache, and generating from a model.

checkpoint.py reads the model's files. See docs/published-models.md.
"""

import argparse
import sys
from collections.abc import Callable

import numpy as np
from checkpoint import Checkpoint, Weights

from minitransformer import Sampling, UserError, ops
from minitransformer.autograd import Tensor, no_grad, op
from minitransformer.messages import note, print_result
from minitransformer.nn import Module


class Projection(Module):
    """x W^T, a linear layer without a bias. W is (d_out, d_in), as PyTorch stores it."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight

    def __call__(self, x: Tensor) -> Tensor:
        return x @ self.weight.T  # a view: a copy would cost more than the product


@op
def rms_norm(x: np.ndarray, gain: np.ndarray, *, eps: float) -> tuple[np.ndarray, Callable]:
    """Layer norm with no mean and no bias (Zhang and Sennrich, 2019). x: (B, T, D), gain: (D,)"""
    inv_rms = 1 / np.sqrt(np.vecdot(x, x)[..., None] / x.shape[-1] + eps)
    x_hat = x * inv_rms

    def backward(dy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        dx_hat = dy * gain
        via_rms = x_hat * (dx_hat * x_hat).mean(axis=-1, keepdims=True)
        return (dx_hat - via_rms) * inv_rms, (dy * x_hat).sum(axis=(0, 1))

    return x_hat * gain, backward


class RMSNorm(Module):
    def __init__(self, gain: Tensor, eps: float) -> None:
        self.gain, self.eps = gain, eps

    def __call__(self, x: Tensor) -> Tensor:
        return rms_norm(x, self.gain, eps=self.eps)


class Cache(dict):
    """Each attention layer's keys and values, for the `length` positions so far."""

    length = 0

    def advance(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions of `count` new tokens (T,), and their causal mask (T, S)."""
        self.length += count
        positions = np.arange(self.length - count, self.length)
        return positions, np.arange(self.length) <= positions[:, None]

    def extend(self, layer: Module, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
        """Add the new keys and values (B, H, T, d), and return all of them (B, H, S, d)."""
        if layer in self:
            old_k, old_v = self[layer]
            k, v = ops.concatenate([old_k, k], axis=2), ops.concatenate([old_v, v], axis=2)
        self[layer] = k, v
        return k, v


class Pretrained(Module):
    """A published model. A subclass builds its layers, and defines __call__ and logits."""

    max_length: float = np.inf
    answers = False  # it writes an answer with an end, and not an endless continuation

    def open(self, checkpoint: Checkpoint, prefix: str = "") -> Weights:
        """Read the tokenizer, and return the weights, without `prefix` in their names."""
        self.tokenizer, self.generation = checkpoint.tokenizer(), checkpoint.generation()
        self.end_tokens = np.ravel(self.generation.get("eos_token_id")).tolist()
        return checkpoint.weights(prefix)

    def start(self, prompt: list[int]) -> tuple[list[int], Callable[..., Tensor]]:
        """The ids that the output begins with, and the function (ids, cache) that extends it."""
        return prompt, self

    def generate_ids(self, prompt: list[int], tokens: int, sampling: Sampling) -> list[int]:
        """What `start` gives, then up to `tokens` new ids. It stops after an end token."""
        if not prompt or tokens < 1:
            raise UserError("Give a prompt that is not empty, and ask for 1 token or more.")
        if len(prompt) + tokens > self.max_length:
            asked = f"The prompt's {len(prompt)} tokens and {tokens} new ones"
            raise UserError(f"{asked} are more than this model's {self.max_length} positions.")
        cache, rng = Cache(), np.random.default_rng(sampling.seed)
        with no_grad():
            output, decode = self.start(list(prompt))
            for _ in range(tokens):
                x = decode(np.array([output[cache.length :]]), cache)  # only what is new
                logits = self.logits(x[:, -1]).data[0]
                if sampling.temperature > 0:
                    # With Gumbel noise added, the largest score is a draw from the softmax.
                    logits = logits + sampling.temperature * rng.gumbel(size=len(logits))
                output.append(int(logits.argmax()))
                if output[-1] in self.end_tokens:
                    break
        return output

    def generate(
        self, prompt: str, tokens: int | None = None, temperature: float = 0, seed: int = 0
    ) -> str:
        """The prompt and its continuation, or T5's answer. A temperature of 0 is greedy."""
        ids = self.tokenizer.encode(prompt).ids
        if tokens is None:
            tokens = 3 * len(ids) + 100 if self.answers else 40
        output = self.generate_ids(ids, tokens, Sampling(temperature, seed=seed))
        if self.answers and output[-1] not in self.end_tokens:
            note(f"The answer was cut at {tokens} tokens. --tokens allows more.")
        return self.tokenizer.decode(output)


def main(model: type[Pretrained], description: str) -> None:
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("name", metavar="NAME_OR_FOLDER", help="on the Hugging Face Hub, or here")
    parser.add_argument("--prompt", required=True, metavar="TEXT")
    parser.add_argument(
        "--tokens", type=int, help="the most to add (default: 40, or a whole answer)"
    )
    parser.add_argument("--temperature", type=float, default=0, help="0, the default, is greedy")
    parser.add_argument("--seed", type=int, default=0)
    options = vars(parser.parse_args())
    sys.stdout.reconfigure(encoding="utf-8")
    try:
        print_result(model(options.pop("name")).generate(**options))
    except UserError as error:
        sys.exit(f"Error: {error}")
