"""A published model's settings, and the numbers of its tokens."""

from typing import Any

import numpy as np

from minitransformer.messages import UserError


class Config(dict[str, Any]):
    """config.json, updated by generation_config.json, and two facts from the other files.

    `tied` says whether the embedding matrix is the output projection too. `first_ids` has the
    published ids of the tokens that we number 0 and 1.
    """

    def __missing__(self, setting: str) -> Any:
        raise UserError(f"config.json does not give {setting}, which this architecture needs.")

    def ids(self, setting: str) -> list[int]:
        """A setting that may hold one token, several or none."""
        return [int(token) for token in np.ravel(self.get(setting, []))]

    def published_ids(self) -> np.ndarray:
        """The published id of each of ours. -> (V,)

        Every search, a learner's too, knows the unknown token as 0 and the end token as 1. So a
        translator's tokens are renumbered, and the rows of its embedding matrix with them.
        """
        first = np.array(self["first_ids"], int)
        return np.concatenate([first, np.delete(np.arange(self["vocab_size"]), first)])

    def our_ids(self) -> np.ndarray:
        return np.argsort(self.published_ids())


def require(setting: str, value: Any, supported: list[Any]) -> None:
    if value not in supported:
        choices = " or ".join(map(repr, supported))
        raise UserError(f"it has {setting} = {value!r}, and minitransformer runs only {choices}.")
