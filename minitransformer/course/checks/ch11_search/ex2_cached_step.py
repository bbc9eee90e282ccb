from functools import partial

import numpy as np

from minitransformer.autograd import Tensor
from minitransformer.course.checks.ch09_decoder import BOOKKEEPING, tiny_model
from minitransformer.course.exercise import Exercise
from minitransformer.course.expect import same
from minitransformer.nn import Batch, Layout, Noise, Scope, Transformer
from minitransformer.nn.attention import attention
from minitransformer.nn.embedding import output_logits
from minitransformer.nn.layout import START
from minitransformer.nn.transformer import decode, encode
from minitransformer.search import CachedDecoder


def cached_step(
    model: Transformer, token: int, memory: Tensor, keys: list[np.ndarray], values: list[np.ndarray]
) -> np.ndarray:
    position, newest, noise = len(keys[0]), Layout.of([1]), Noise()
    on_prefix = Scope(newest, Layout.of([position + 1]))
    on_source = Scope(newest, Layout.of([memory.shape[0]]))

    def read_prefix(index: int, x: Tensor) -> Tensor:
        layer = model.decoder[index].self_attention
        k = np.concatenate([keys[index], layer.key(x).data])
        v = np.concatenate([values[index], layer.value(x).data])
        keys[index], values[index] = k, v
        read = attention(layer.query(x), Tensor(k), Tensor(v), scope=on_prefix, heads=layer.heads)
        return layer.output(read)

    x = model.embedding(np.array([token]), np.array([position]), noise)
    for index, layer in enumerate(model.decoder):
        read_source = partial(layer.cross_attention, memory=memory, scope=on_source)
        x = layer.around_self(x, partial(read_prefix, index), noise)
        x = layer.around_cross(x, read_source, noise)
        x = layer.around_feed_forward(x, layer.feed_forward, noise)
    return output_logits(x, model.embedding.table).data[0]


exercise = Exercise(
    supplies=[cached_step],
    forbids=[decode, CachedDecoder],
    hints=[
        "It is decode on one row. Only two things there depend on the earlier tokens. Which?",
        "The row's position, which is the cache's length, and self-attention's keys and values. "
        "Append the new key and value first, since a token reads itself too.",
        "Self-attention's scope is Scope(Layout.of([1]), Layout.of([T + 1])), not causal. In layer "
        "i, set keys[i] = np.concatenate([keys[i], a.key(x).data]) and likewise values[i]; the "
        "sub-layer's result is a.output(attention(a.query(x), Tensor(keys[i]), ...)).",
    ],
)
ours = cached_step
TARGET = [7, 3, 7, 9, 1]
READ = [START, *TARGET[:-1]]


def after(steps):
    """A model, its memory, a cache of so many tokens, and the logits of decoding all at once."""
    model, batch = tiny_model(), Batch.of([[4, 2, 1]], [TARGET])
    memory = encode(model, batch.source, Noise())
    cache = [[np.empty((0, 8)) for _ in model.decoder] for _ in range(2)]
    for token in READ[:steps]:
        ours(model, token, memory, *cache)
    return model, memory, cache, model.logits(batch).data


def compare(cached_step, first, last):
    model, memory, cache, full = after(first)
    for at in range(first, last + 1):
        what = f"Against decoding all at once, the row of logits at position {at}"
        same(cached_step(model, READ[at], memory, *cache), full[at], what)
    return cache


@exercise.check
def one_step_from_a_cache_of_three(cached_step):
    compare(cached_step, 3, 3)


@exercise.check
def the_cache_has_grown(cached_step):
    got, want = compare(cached_step, 2, 2), after(3)[2]
    same(got, want, "After the step, a cache in the lists keys and values")


@exercise.check
def a_whole_sentence_from_an_empty_cache(cached_step):
    compare(cached_step, 0, 4)


@exercise.check
def a_random_cache_and_memory(cached_step, rng):
    model, memory = tiny_model(), Tensor(rng.normal(size=(3, 8)))
    token, cache = int(rng.integers(2, 11)), rng.normal(size=(2, len(model.decoder), 4, 8))
    got, want = (
        step(model, token, memory, *map(list, cache.copy())) for step in (cached_step, ours)
    )
    same(got, want, "The row of logits")


exercise.mistake(
    "position-encoding",
    "The token is embedded at position 0. Its position is the number of tokens in the cache.",
    {"np.array([position])": "np.array([0])"},
)
exercise.mistake(
    "position-encoding",
    "The position is off. With T tokens in the cache, len(keys[0]), the new one is at position T.",
    {"np.array([position])": "np.array([position + 1])"},
    {"np.array([position])": "np.array([position - 1])"},
)
exercise.mistake(
    "mask-wiring",
    "The causal mask takes the one query for position 0, and shows it only the first key. No "
    "mask is needed: the future is not in the cache.",
    {"Layout.of([position + 1]))": "Layout.of([position + 1]), causal=True)"},
)
exercise.mistake(
    "mask-wiring",
    "The token does not read itself. With its own, there are T + 1 keys.",
    {"Layout.of([position + 1])": "Layout.of([position])"},
)
exercise.mistake(
    BOOKKEEPING,
    "The new keys and values are not kept. Put them into the lists: keys[i] = ...",
    {"keys[index], values[index] = k, v": "pass"},
)
exercise.mistake(
    "position-encoding",
    "len(keys) counts the layers. The position is the number of rows in one layer's cache.",
    {"np.array([position])": "np.array([len(keys)])"},
)
