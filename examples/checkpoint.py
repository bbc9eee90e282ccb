"""Reading a published model's files: its config, tokenizer and weights.

It needs the `models` extra, and no PyTorch. See docs/published-models.md.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from minitransformer import UserError
from minitransformer.autograd import Tensor
from minitransformer.nn import parameter

try:
    import huggingface_hub as hub
    import ml_dtypes  # noqa: F401  (importing it gives NumPy bfloat16)
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}: install minitransformer's extra `models`.") from None


class Config(dict):
    def __missing__(self, setting: str) -> Any:
        raise UserError(f"config.json does not give {setting}, which this example needs.")


class Weights(dict):
    """Arrays by their published names. Calling it takes one out, as a float32 parameter."""

    def __call__(self, name: str) -> Tensor:
        if name not in self:
            raise UserError(f"The weights have no {name}, which config.json calls for.")
        return parameter(self.pop(name))

    def tied(self, *names: str) -> list[Tensor]:
        """Weights that the config says are one, under whichever of their names the file has.

        As in transformers, the file has the last word: a weight that it gives other values stays
        apart.
        """
        first = next((name for name in names if name in self), names[0])
        apart = [n for n in names if n in self and not np.array_equal(self[n], self[first])]
        shared = self(first)
        return [self(name) if name in apart else shared for name in names]


def read_json(path: str) -> dict:
    return dict(json.loads(Path(path).read_bytes()))


def read_tokenizer(path: str) -> Any:
    """It has `encode` and `decode`, and neither cuts nor pads, whatever the file asks for."""
    tokenizer = Tokenizer.from_str(
        json.dumps(read_json(path) | {"truncation": None, "padding": None})
    )
    # tokenizers 1 encodes only once compiled. transformers still installs tokenizers 0.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


class Checkpoint:
    """A model's files, in a folder or on the Hugging Face Hub.

    `supported` has the values that config.json may give each setting. Leaving one out is fine.
    """

    def __init__(self, name: str | Path, **supported: list) -> None:
        self.name = str(name)
        self.config = Config(self.read("config.json", read_json))
        for setting, values in supported.items():
            self.require(setting, self.config.get(setting, values[0]), values)

    def require(self, setting: str, value: Any, supported: list) -> None:
        if value not in supported:
            choices = " or ".join(map(repr, supported))
            raise UserError(f"{self.name} has {setting} = {value!r}. This example runs {choices}.")

    def find(self, file: str) -> Path | None:
        """The file on this machine, or None if the model has no such file."""
        if Path(self.name).is_dir():
            return path if (path := Path(self.name, file)).exists() else None
        try:
            return Path(hub.hf_hub_download(self.name, file))
        except Exception as error:  # the client's errors have no common base
            if isinstance(error, LocalEntryNotFoundError):  # offline, the cache may know
                if hub.try_to_load_from_cache(self.name, file) is not None:
                    return None
            elif isinstance(error, EntryNotFoundError):
                return None
            problem = f"{self.name} is not a folder, and its {file} could not be downloaded."
            raise UserError(f"{problem} Check the name and the connection.\n{error}") from error

    def read(self, file: str, reader: Callable[[str], Any]) -> Any:
        if (path := self.find(file)) is None:
            raise UserError(f"{self.name} has no {file}.")
        try:
            return reader(str(path))
        except Exception as error:  # tokenizers raises Exception itself
            raise UserError(f"Cannot read {path}: {error}") from error

    def tokenizer(self) -> Any:
        return self.read("tokenizer.json", read_tokenizer)

    def generation(self) -> dict:
        """The config, with what generation_config.json says in its place, such as stop tokens."""
        file = "generation_config.json"
        given = self.read(file, read_json) if self.find(file) else {}
        return self.config | {key: value for key, value in given.items() if value is not None}

    def weights(self, prefix: str = "") -> Weights:
        """From one file or from the several that an index lists, without `prefix` in the names."""
        files, index = ["model.safetensors"], "model.safetensors.index.json"
        if not self.find(files[0]) and self.find(index):
            files = self.read(index, lambda path: sorted({*read_json(path)["weight_map"].values()}))
        arrays = (item for file in files for item in self.read(file, load_file).items())
        return Weights({name.removeprefix(prefix): array for name, array in arrays})
