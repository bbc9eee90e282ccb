"""Array files, written atomically and with a checksum."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from minitransformer.backend import Array, to_host
from minitransformer.files import write_atomically
from minitransformer.messages import UserError

# One entry only: safetensors writes several in an order that changes from run to run.
METADATA = "minitransformer"


class DamagedFile(UserError):
    """A file is missing, cut short or changed."""


def checksum(arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> int:
    total = zlib.crc32(json.dumps(facts, sort_keys=True).encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].data, zlib.crc32(name.encode(), total))
    return total


def write_arrays(
    path: Path, arrays: Mapping[str, Array], facts: Mapping[str, Any] | None = None
) -> None:
    host = {name: np.ascontiguousarray(to_host(array)) for name, array in arrays.items()}
    stamp = {"facts": facts or {}, "crc32": checksum(host, facts or {})}
    write_atomically(path, safetensors.numpy.save(host, {METADATA: json.dumps(stamp)}))


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the metadata stored with them. A file from another program has no checksum."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
            metadata = file.metadata() or {}
        if METADATA not in metadata:
            return arrays, {}
        stamp = json.loads(metadata[METADATA])
        if stamp["crc32"] == checksum(arrays, stamp["facts"]):
            return arrays, stamp["facts"]
        reason = "its checksum does not match"
    except FileNotFoundError:
        raise DamagedFile(f"{path} is missing.") from None
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        reason = str(error)
    raise DamagedFile(f"{path} is damaged ({reason}).")
