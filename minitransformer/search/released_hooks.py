"""CachedDecoder's two released methods, which a subclass may still override."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from typing import Any

from minitransformer import pieces
from minitransformer.autograd import Tensor
from minitransformer.nn import MultiHeadAttention, Scope


class ReleasedHooks:
    _attend: Callable[[Tensor], Tensor]

    def read_prefix(self, index: int, x: Tensor) -> Tensor:
        """Layer `index`'s self-attention, during a step."""
        return self._attend(x)

    def read_source(self, index: int, x: Tensor) -> Tensor:
        """Layer `index`'s encoder-decoder attention, during a step."""
        return self._attend(x)

    def calling_hooks(self) -> AbstractContextManager[Any]:
        names = "read_prefix", "read_source"
        if all(getattr(type(self), name) is getattr(ReleasedHooks, name) for name in names):
            return nullcontext()
        table, calls = pieces.stand_ins(), count()
        real = table.get("multi_head_attention", pieces.REFERENCES["multi_head_attention"])

        def attend(layer: MultiHeadAttention, x: Tensor, memory: Tensor, scope: Scope) -> Tensor:
            self._attend = lambda y: real(layer, y, y if x is memory else memory, scope)
            return (self.read_prefix if scope.causal else self.read_source)(next(calls) // 2, x)

        return pieces.only({**table, "multi_head_attention": attend})
