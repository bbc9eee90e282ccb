"""A recurrent encoder-decoder with additive attention, after Bahdanau et al. (2015).

One GRU reads the source forwards and one backwards. The decoder is the later "conditional" one
(Sennrich et al., 2017), which reads the last target token before it attends.
The states are config.d_ff wide (H), and there is one layer of each kind.
"""

from minitransformer import ops
from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
from minitransformer.experiments.baselines.additive_attention import AdditiveAttention
from minitransformer.experiments.baselines.gru import GRU
from minitransformer.experiments.baselines.predecessor import (
    Memory,
    Predecessor,
    StepwiseDecoder,
    dropout,
)
from minitransformer.experiments.baselines.rows import concatenate, pick, to_grid
from minitransformer.experiments.baselines.timeline import Timeline, still_going
from minitransformer.internals.constants import Computed
from minitransformer.nn import Linear, ModelConfig, Noise, Tokens
from minitransformer.randomness import Key, Purpose, generator
from minitransformer.runs.architecture import Architecture


@op
def maxout(x: Array) -> tuple[Array, Backward]:
    """The larger of each two features. x: (N, 2D) -> (N, D)"""
    xp = array_module(x)
    left, right = xp.split(x, 2, 1)
    wins = left > right
    return xp.maximum(left, right), lambda dy: (xp.concatenate([dy * wins, dy * ~wins], 1),)


class Recurrent(Predecessor):
    def __init__(self, config: ModelConfig, seed: int = 0) -> None:
        rng = generator(Key(seed, Purpose.WEIGHTS))
        super().__init__(config, rng)
        if isinstance(self.embedding.places, Computed):
            self.embedding.places.values[:] = 0  # reading in order, it needs no positions
        d_model, width = config.d_model, config.d_ff
        self.forwards = GRU(d_model, width, rng)
        self.backwards = GRU(d_model, width, rng, backwards=True)
        self.first_state = Linear(width, width, rng)
        self.read_token = GRU(d_model, width, rng)
        self.attention = AdditiveAttention(width, 2 * width, rng)
        self.read_context = GRU(2 * width, width, rng)
        self.output = Linear(d_model + 3 * width, 2 * d_model, rng)

    def encode(self, source: Tokens, noise: Noise) -> tuple[Memory, Tensor]:
        layout = source.layout
        x = self.embedding(source.ids, layout.positions, noise)
        so_far, to_come = self.forwards(x, layout), self.backwards(x, layout)
        annotations = dropout(concatenate(so_far, to_come, axis=1), noise)
        keys = to_grid(self.attention.key(annotations), layout=layout)
        memory = Memory(keys, to_grid(annotations, layout=layout), layout.real)
        # At the first token, the backward GRU has read the whole sentence.
        return memory, ops.tanh(self.first_state(pick(to_come, rows=layout.starts)))

    def step(self, from_token: Tensor, memory: Memory, state: Tensor) -> tuple[Tensor, Tensor]:
        """A GRU step on a token, attention, a GRU step on the context. -> (B, H), (B, 2H)"""
        state = self.read_token.step(from_token, state)
        context = self.attention(state, memory)
        return self.read_context.step(self.read_context.input(context), state), context

    def predict(self, embedded: Tensor, state: Tensor, context: Tensor, noise: Noise) -> Tensor:
        known = concatenate(embedded, dropout(state, noise), context, axis=1)
        return maxout(self.output(known))

    def decode(self, prefix: Tokens, memory: Memory, state: Tensor, noise: Noise) -> Tensor:
        """Even with teacher forcing, each step depends on the one before."""
        embedded = self.embedding(prefix.ids, prefix.layout.positions, noise)
        timeline, states, contexts = Timeline(prefix.layout), [], []
        keys, values, state = (
            pick(x, rows=timeline.sentences) for x in (memory.keys, memory.values, state)
        )
        real = memory.real[timeline.sentences]
        for from_token in timeline.split(self.read_token.input(embedded)):
            going = from_token.shape[0]
            keys, values, state = (still_going(x, going) for x in (keys, values, state))
            state, context = self.step(from_token, Memory(keys, values, real[:going]), state)
            states.append(state)
            contexts.append(context)
        return self.predict(embedded, timeline.join(states), timeline.join(contexts), noise)

    def advance(self, embedded: Tensor, memory: Memory, state: Tensor) -> tuple[Tensor, Tensor]:
        state, context = self.step(self.read_token.input(embedded), memory, state)
        return self.predict(embedded, state, context, Noise()), state


RECURRENT = Architecture("recurrent", Recurrent, {"start_decoding": StepwiseDecoder})
