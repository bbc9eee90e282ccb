"""The Transformer of "Attention Is All You Need" in one file, with nothing under it but NumPy.

    python examples/transformer.py

It learns to translate generated English sentences into German, and is scored on sentences that it
has not seen. In order: autograd, the model, training, decoding, the task. Section numbers are the
paper's. Left out are dropout, subwords, beam search and the key-value cache.

Shapes: B sentences, S source length, T target length, D width, H heads, V vocabulary.
"""

import math
import random
from collections.abc import Callable, Iterable

import numpy as np  # for a GPU: import cupy as np

Array = np.ndarray

PAD = -1  # fills up short sentences. It is no word, and its embedding is zero
START = -1  # the decoder's first input, a zero vector too
END = 1  # the last token of every sentence


# Autograd


class Tensor:
    """An array that remembers how it was computed.

    Each input is a pair: an operand, and the rule that turns this tensor's gradient into that
    operand's. An operand that is not a Tensor is a constant.
    """

    def __init__(self, data: Array, *inputs: tuple[object, Callable[[Array], Array]]) -> None:
        self.data, self.shape = data, data.shape
        self.inputs = [(x, rule) for x, rule in inputs if isinstance(x, Tensor)]
        self.grad: Array | None = None

    def __add__(self, other: "Tensor | Array | float") -> "Tensor":
        return Tensor(self.data + value(other), (self, lambda dy: dy), (other, lambda dy: dy))

    def __mul__(self, other: "Tensor | Array | float") -> "Tensor":
        a, b = self.data, value(other)
        return Tensor(a * b, (self, lambda dy: dy * b), (other, lambda dy: dy * a))

    def __matmul__(self, other: "Tensor") -> "Tensor":
        a, b = self.data, other.data
        return Tensor(
            a @ b,
            (self, lambda dy: dy @ b.swapaxes(-1, -2)),
            (other, lambda dy: a.swapaxes(-1, -2) @ dy),
        )

    def sum(self) -> "Tensor":
        return Tensor(self.data.sum(), (self, lambda dy: np.broadcast_to(dy, self.shape)))

    def reshape(self, *shape: int) -> "Tensor":
        return Tensor(self.data.reshape(shape), (self, lambda dy: dy.reshape(self.shape)))

    def swapaxes(self, i: int, j: int) -> "Tensor":
        return Tensor(self.data.swapaxes(i, j), (self, lambda dy: dy.swapaxes(i, j)))

    def backward(self) -> None:
        """Set `grad` on every tensor that this one was computed from."""
        order = inputs_first(self, {})
        for tensor in order:
            tensor.grad = None
        self.grad = np.ones_like(self.data)
        # In reverse, each tensor's gradient is complete before it is passed on.
        for tensor in reversed(order):
            for x, rule in tensor.inputs:
                dx = unbroadcast(rule(tensor.grad), x.shape)
                x.grad = dx if x.grad is None else x.grad + dx


def value(x: "Tensor | Array | float") -> Array | float:
    return x.data if isinstance(x, Tensor) else x


def inputs_first(tensor: "Tensor", order: dict) -> dict:
    """Add this tensor to the keys of `order`, after everything that it was computed from."""
    if tensor not in order:
        for x, _ in tensor.inputs:
            inputs_first(x, order)
        order[tensor] = None
    return order


def unbroadcast(dx: Array, shape: tuple[int, ...]) -> Array:
    """Broadcasting used a value many times, so its gradient is the sum over those uses."""
    if dx.shape == shape:
        return dx
    dx = dx.sum(axis=tuple(range(dx.ndim - len(shape))))
    return dx.sum(axis=tuple(i for i, size in enumerate(shape) if size == 1), keepdims=True)


def relu(x: Tensor) -> Tensor:
    return x * (x.data > 0)


def softmax(x: Tensor) -> Tensor:
    y = np.exp(x.data - x.data.max(axis=-1, keepdims=True))  # shifted, or exp would overflow
    y = y / y.sum(axis=-1, keepdims=True)
    return Tensor(y, (x, lambda dy: y * (dy - (dy * y).sum(axis=-1, keepdims=True))))


def log_softmax(x: Tensor) -> Tensor:
    y = x.data - x.data.max(axis=-1, keepdims=True)
    y = y - np.log(np.exp(y).sum(axis=-1, keepdims=True))
    return Tensor(y, (x, lambda dy: dy - np.exp(y) * dy.sum(axis=-1, keepdims=True)))


def standardize(x: Tensor) -> Tensor:
    """Give each token's features mean 0 and variance 1."""
    inv_std = 1 / np.sqrt(x.data.var(axis=-1, keepdims=True) + 1e-5)
    y = (x.data - x.data.mean(axis=-1, keepdims=True)) * inv_std

    def rule(dy: Array) -> Array:
        # One feature moves its row's mean and variance too, hence two corrections.
        via_mean = dy.mean(axis=-1, keepdims=True)
        via_variance = y * (dy * y).mean(axis=-1, keepdims=True)
        return (dy - via_mean - via_variance) * inv_std

    return Tensor(y, (x, rule))


# The model


def initial_weights(vocab: int, d_model: int, d_ff: int, layers: int, seed: int) -> dict:
    """Every weight of a new model, by name, as float32 arrays."""
    rng = np.random.default_rng(seed)
    weights = {"embedding.table": rng.standard_normal((vocab, d_model)) / math.sqrt(d_model)}

    def add_linear(name: str, d_in: int, d_out: int) -> None:
        limit = math.sqrt(6 / (d_in + d_out))  # Glorot: the variance stays about constant
        weights[f"{name}.weight"] = rng.uniform(-limit, limit, (d_in, d_out))
        weights[f"{name}.bias"] = np.zeros(d_out)

    for stack, attentions in {"encoder": ["self"], "decoder": ["self", "cross"]}.items():
        for i in range(layers):
            for kind in attentions:
                for role in ("query", "key", "value", "output"):
                    add_linear(f"{stack}.{i}.{kind}_attention.{role}", d_model, d_model)
            add_linear(f"{stack}.{i}.feed_forward.inner", d_model, d_ff)
            add_linear(f"{stack}.{i}.feed_forward.outer", d_ff, d_model)
            for kind in [*attentions, "feed_forward"]:
                weights[f"{stack}.{i}.around_{kind}.norm.gain"] = np.ones(d_model)
                weights[f"{stack}.{i}.around_{kind}.norm.bias"] = np.zeros(d_model)
    return {name: array.astype(np.float32) for name, array in weights.items()}


def attention(q: Tensor, k: Tensor, v: Tensor, allowed: Array) -> Tensor:
    """Equation 1. q: (..., T, d), k and v: (..., S, d), allowed: (..., T, S) -> (..., T, d)"""
    scores = q @ k.swapaxes(-1, -2) * q.shape[-1] ** -0.5
    return softmax(scores + np.where(allowed, 0, -np.inf).astype(q.data.dtype)) @ v


def sinusoids(length: int, width: int) -> Array:
    """Positional encodings (3.5). -> (length, width)"""
    columns = np.arange(width)
    angles = np.arange(length)[:, None] / 10_000 ** (columns // 2 * 2 / width)
    return np.where(columns % 2 == 0, np.sin(angles), np.cos(angles))


class Transformer:
    """The encoder-decoder of Figure 1. Each layer finds its weights by its name."""

    def __init__(self, weights: dict[str, Array], heads: int) -> None:
        self.weights = {name: Tensor(array) for name, array in weights.items()}
        self.table = self.weights["embedding.table"]  # (V, D): source, target and output (3.4)
        self.layers = len({name.split(".")[1] for name in weights if name.startswith("encoder")})
        self.heads = heads

    def one_hot(self, ids: Array) -> Array:
        """(B, T) -> (B, T, V), with a row of zeros for PAD and START."""
        return (ids[:, :, None] == np.arange(self.table.shape[0])).astype(self.table.data.dtype)

    def embed(self, ids: Array) -> Tensor:
        """(B, T) -> (B, T, D). The product looks rows up, and needs no new gradient rule."""
        width = self.table.shape[1]
        x = Tensor(self.one_hot(ids)) @ self.table * math.sqrt(width)
        return x + sinusoids(ids.shape[1], width).astype(x.data.dtype)

    def linear(self, name: str, x: Tensor) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])  # one large product is faster than B small ones
        y = rows @ self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]
        return y.reshape(*x.shape[:-1], -1)

    def add_and_norm(self, name: str, x: Tensor, update: Tensor) -> Tensor:
        gain, bias = self.weights[f"{name}.norm.gain"], self.weights[f"{name}.norm.bias"]
        return standardize(x + update) * gain + bias

    def attend(self, layer: str, kind: str, x: Tensor, memory: Tensor, allowed: Array) -> Tensor:
        """A multi-head attention sub-layer (3.2.2). Queries come from x, the rest from memory."""
        name = f"{layer}.{kind}_attention"

        def project(role: str, y: Tensor) -> Tensor:  # (B, T, D) -> (B, H, T, D / H)
            y = self.linear(f"{name}.{role}", y)
            return y.reshape(*y.shape[:2], self.heads, -1).swapaxes(1, 2)

        q, k, v = project("query", x), project("key", memory), project("value", memory)
        merged = attention(q, k, v, allowed).swapaxes(1, 2).reshape(*x.shape)
        return self.add_and_norm(f"{layer}.around_{kind}", x, self.linear(f"{name}.output", merged))

    def feed_forward(self, layer: str, x: Tensor) -> Tensor:
        """A feed-forward sub-layer (equation 2)."""
        hidden = relu(self.linear(f"{layer}.feed_forward.inner", x))
        update = self.linear(f"{layer}.feed_forward.outer", hidden)
        return self.add_and_norm(f"{layer}.around_feed_forward", x, update)

    def encode(self, source: Array) -> Tensor:
        """source: (B, S) -> the memory, (B, S, D)"""
        x, real = self.embed(source), (source != PAD)[:, None, None, :]
        for i in range(self.layers):
            x = self.attend(f"encoder.{i}", "self", x, x, real)
            x = self.feed_forward(f"encoder.{i}", x)
        return x

    def decode(self, prefix: Array, memory: Tensor, source: Array) -> Tensor:
        """prefix: (B, T) -> the logits of the token after each position, (B, T, V)"""
        x, real = self.embed(prefix), (source != PAD)[:, None, None, :]
        places = np.arange(prefix.shape[1])
        causal = places[None, :] <= places[:, None]  # it hides the prefix's padding too
        for i in range(self.layers):
            x = self.attend(f"decoder.{i}", "self", x, x, causal)
            x = self.attend(f"decoder.{i}", "cross", x, memory, real)
            x = self.feed_forward(f"decoder.{i}", x)
        return x @ self.table.swapaxes(0, 1)

    def loss(self, source: Array, target: Array, smoothing: float) -> Tensor:
        """The label-smoothed cross-entropy (5.4), averaged over the target's real tokens."""
        prefix = np.concatenate([np.full_like(target[:, :1], START), target[:, :-1]], axis=1)
        logits = self.decode(prefix, self.encode(source), source)
        wanted = self.one_hot(target) * (1 - smoothing) + smoothing / logits.shape[-1]
        real = (target != PAD).astype(wanted.dtype)
        share = real[:, :, None] / real.sum()
        return (log_softmax(logits) * (-wanted * share)).sum()


# Training


def train(model: Transformer, batches: Iterable, warmup: int, smoothing: float) -> list[float]:
    """One step of Adam for each (source, target), with the schedule of 5.3. Returns the losses."""
    mean = {name: np.zeros_like(weight.data) for name, weight in model.weights.items()}
    square = {name: np.zeros_like(weight.data) for name, weight in model.weights.items()}
    losses = []
    for step, (source, target) in enumerate(batches, start=1):
        loss = model.loss(source, target, smoothing)
        loss.backward()
        rate = model.table.shape[1] ** -0.5 * min(step**-0.5, step * warmup**-1.5)
        for name, weight in model.weights.items():
            mean[name] = 0.9 * mean[name] + 0.1 * weight.grad
            square[name] = 0.98 * square[name] + 0.02 * weight.grad**2
            # Both averages began at zero, so early on they are too small.
            mean_hat, square_hat = mean[name] / (1 - 0.9**step), square[name] / (1 - 0.98**step)
            weight.data = weight.data - rate * mean_hat / (np.sqrt(square_hat) + 1e-9)
        losses.append(float(loss.data))
        if step % 100 == 0:
            print(f"step {step:4}  loss {sum(losses[-100:]) / 100:.3f}", flush=True)
    return losses


# Decoding


def greedy(model: Transformer, source: Array, limit: int) -> list[list[int]]:
    """Write the likeliest token, up to `limit` times. Returns each sentence's ids before END."""
    memory = model.encode(source)
    prefix = np.full_like(source[:, :1], START)
    for _ in range(limit):
        logits = model.decode(prefix, memory, source).data[:, -1]
        prefix = np.concatenate([prefix, logits.argmax(axis=-1)[:, None]], axis=1)
        if (prefix == END).any(axis=1).all():
            break
    return [ids[: ids.index(END)] if END in ids else ids for ids in prefix[:, 1:].tolist()]


class Vocabulary:
    """One id for each word of either language."""

    def __init__(self, pairs: list[tuple[str, str]]) -> None:
        seen = {word for pair in pairs for sentence in pair for word in sentence.split()}
        self.words = ["<unknown>", "<end>", *sorted(seen)]
        self.ids = {word: i for i, word in enumerate(self.words)}

    def encode(self, sentences: Iterable[str]) -> Array:
        """-> (B, T): each sentence's ids, then END, then padding"""
        rows = [[self.ids.get(word, 0) for word in s.split()] + [END] for s in sentences]
        longest = max(map(len, rows))
        return np.array([row + [PAD] * (longest - len(row)) for row in rows])

    def decode(self, ids: list[int]) -> str:
        return " ".join(self.words[i] for i in ids)

    def batches(self, pairs: list[tuple[str, str]], size: int, steps: int, seed: int) -> Iterable:
        rng = random.Random(seed)
        for _ in range(steps):
            sources, targets = zip(*rng.choices(pairs, k=size), strict=True)
            yield self.encode(sources), self.encode(targets)


# The task. A German article and adjective agree with the noun's gender and case. The finite verb
# comes second, even after an adverb, and any other verb comes last.

NOUNS = {
    "masculine": {"dog": "Hund", "bird": "Vogel", "cook": "Koch"},
    "feminine": {"cat": "Katze", "woman": "Frau", "mouse": "Maus"},
    "neuter": {"child": "Kind", "horse": "Pferd", "sheep": "Schaf"},
}
ADJECTIVES = {"small": "klein", "big": "groß", "young": "jung", "clever": "klug"}
ADVERBS = {"today": "heute", "perhaps": "vielleicht"}
FORMS = {  # the article and the adjective's ending: for a subject, and for an object
    ("the", "masculine"): [("der", "e"), ("den", "en")],
    ("the", "feminine"): [("die", "e"), ("die", "e")],
    ("the", "neuter"): [("das", "e"), ("das", "e")],
    ("a", "masculine"): [("ein", "er"), ("einen", "en")],
    ("a", "feminine"): [("eine", "e"), ("eine", "e")],
    ("a", "neuter"): [("ein", "es"), ("ein", "es")],
}
VERBS = {  # the finite verb, and the one at the end
    "sees": ("sieht", ""),
    "has seen": ("hat", "gesehen"),
    "will see": ("wird", "sehen"),
    "finds": ("findet", ""),
    "has found": ("hat", "gefunden"),
    "will find": ("wird", "finden"),
    "calls": ("ruft", ""),
    "has called": ("hat", "gerufen"),
    "will call": ("wird", "rufen"),
}


def noun_phrase(rng: random.Random, case: int) -> tuple[str, str]:
    article, gender = rng.choice(list(FORMS))
    german_article, ending = FORMS[article, gender][case]
    noun, adjective = rng.choice(list(NOUNS[gender])), rng.choice(["", *ADJECTIVES])
    inflected = ADJECTIVES[adjective] + ending if adjective else ""
    return f"{article} {adjective} {noun}", f"{german_article} {inflected} {NOUNS[gender][noun]}"


def sentence_pairs(count: int, seed: int) -> list[tuple[str, str]]:
    """(English, German) pairs, all different. The grammar has 218,700."""
    rng, pairs = random.Random(seed), {}
    while len(pairs) < count:
        (subject, nominative), (thing, accusative) = noun_phrase(rng, 0), noun_phrase(rng, 1)
        verb, adverb = rng.choice(list(VERBS)), rng.choice(["", *ADVERBS])
        finite, last = VERBS[verb]
        opening = f"{ADVERBS[adverb]} {finite} {nominative}" if adverb else f"{nominative} {finite}"
        english, german = f"{adverb} {subject} {verb} {thing}", f"{opening} {accusative} {last}"
        pairs[" ".join(english.split())] = " ".join(german.split())
    return list(pairs.items())


def main(steps: int = 1000, seed: int = 0) -> None:
    pairs = sentence_pairs(20_500, seed)
    training, held_out = pairs[:-500], pairs[-500:]
    vocabulary = Vocabulary(training)
    weights = initial_weights(len(vocabulary.words), d_model=48, d_ff=96, layers=2, seed=seed)
    model = Transformer(weights, heads=4)
    train(model, vocabulary.batches(training, 32, steps, seed), warmup=1000, smoothing=0.1)

    english, german = zip(*held_out, strict=True)
    written = [vocabulary.decode(ids) for ids in greedy(model, vocabulary.encode(english), 12)]
    for source, translation in zip(english[:5], written, strict=False):
        print(f"{source:52} {translation}")
    right = sum(ours == wanted for ours, wanted in zip(written, german, strict=True))
    print(f"{right} of {len(held_out)} held-out sentences are exactly right.")


if __name__ == "__main__":
    main()
