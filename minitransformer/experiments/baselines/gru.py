"""The gated recurrent unit (Cho et al., 2014).

As in PyTorch, the reset gate acts after the state's product, so that one product serves all gates.
"""

import numpy as np

from minitransformer import ops
from minitransformer.autograd import Backward, Tensor, op
from minitransformer.backend import Array, array_module
from minitransformer.experiments.baselines.timeline import Timeline, still_going
from minitransformer.nn import Layout, Linear, Module


@op
def gru_update(from_input: Array, from_state: Array, state: Array) -> tuple[Array, Backward]:
    """Keep some of each feature of the state, and replace the rest with a candidate.

    from_input, from_state: (B, 3H), each side's term in the reset gate, the update gate and the
    candidate; state: (B, H) -> (B, H)
    """
    xp, width = array_module(state), state.shape[1]
    gates = ops.sigmoid(Tensor(from_input[:, :-width] + from_state[:, :-width])).data
    reset, keep, recalled = gates[:, :width], gates[:, width:], from_state[:, -width:]
    candidate = xp.tanh(from_input[:, -width:] + reset * recalled)
    difference = state - candidate

    def backward(dy: Array) -> tuple[Array, Array, Array]:
        dstate = dy * keep  # the path along which a gradient can last for many steps
        dinside = (dy - dstate) * (1 - candidate * candidate)
        dgates = xp.concatenate([dinside * recalled, dy * difference], 1) * gates * (1 - gates)
        dfrom_input = xp.concatenate([dgates, dinside], 1)
        return dfrom_input, xp.concatenate([dgates, dinside * reset], 1), dstate

    return candidate + keep * difference, backward


class GRU(Module):
    def __init__(
        self, d_in: int, width: int, rng: np.random.Generator, backwards: bool = False
    ) -> None:
        self.width, self.backwards = width, backwards
        self.input = Linear(d_in, 3 * width, rng)
        self.recurrent = Linear(width, 3 * width, rng)

    def step(self, from_input: Tensor, state: Tensor) -> Tensor:
        """from_input: (B, 3H), which is self.input(x); state: (B, H) -> (B, H)"""
        return gru_update(from_input, self.recurrent(state), state)

    def __call__(self, x: Tensor, layout: Layout) -> Tensor:
        """The state after each token of each sentence, from a state of zero. (N, D) -> (N, H)"""
        timeline, states = Timeline(layout, self.backwards), []
        state = Tensor(array_module(x.data).zeros((len(layout.lengths), self.width), x.dtype))
        # The inputs depend on no state, so their product is made for all steps at once.
        for from_input in timeline.split(self.input(x)):
            state = self.step(from_input, still_going(state, from_input.shape[0]))
            states.append(state)
        return timeline.join(states)
