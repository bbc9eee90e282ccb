"""The sizes and switches of a model."""

from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class ModelConfig:
    """The defaults are the paper's base model (Table 3, first row)."""

    vocab_size: int = 37_000
    layers: int = 6  # in the encoder, and in the decoder unless decoder_layers is set
    d_model: int = 512
    d_ff: int = 2048
    heads: int = 8
    d_k: int = 0  # the width of one head's queries and keys; 0 means d_model / heads
    d_v: int = 0  # likewise, of its values
    positions: Literal["sinusoidal", "learned"] = "sinusoidal"
    norm: Literal["post", "pre"] = "post"
    max_length: int = 256  # tokens in a sentence, counting the end token
    branch_gain: float = 1.0  # scales the initial weights of each sub-layer's last projection
    mixed_signs: bool = False  # start half the gains of the decoder's last norm at -1
    # By keyword only, so that it moves no positional argument of a subclass.
    decoder_layers: int = field(default=0, kw_only=True)  # 0 means as many as `layers`
    my: dict[str, Any] = field(default_factory=dict, kw_only=True, hash=False)  # --set my.KEY=VALUE

    @property
    def decoder_depth(self) -> int:
        return self.decoder_layers or self.layers

    @property
    def key_width(self) -> int:
        return self.d_k or self.d_model // self.heads

    @property
    def value_width(self) -> int:
        return self.d_v or self.d_model // self.heads
