"""Files from the Hugging Face Hub, which its own client downloads once and keeps."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from minitransformer.messages import UserError

HUB = "hf:"
SNAPSHOT = re.compile(r"/models--([^/]+)/snapshots/([0-9a-f]{40})$")


def from_the_extra(package: str) -> Any:
    try:
        return import_module(package)
    except ModuleNotFoundError:
        raise UserError(
            f"This model needs the package {package}. Install minitransformer's extra `models`: "
            'in a checkout, pip install -e ".[models]".'
        ) from None


def fetch(name: str, file: str, revision: str | None, optional: bool = False) -> Any:
    """The file's Path on this machine, or None if the model's commit has no such file.

    An `optional` file also counts as absent if the Hub cannot be reached.
    """
    hub, pinned = from_the_extra("huggingface_hub"), re.fullmatch("[0-9a-f]{40}", revision or "")
    try:
        known = hub.try_to_load_from_cache(name, file, revision=revision)
        if known is not None and pinned:  # a commit cannot change
            return Path(known) if isinstance(known, str) else None
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except Exception as error:  # the client's errors have no common base
        # A mirror may answer with a bare 404, which the client reports as a lost connection.
        answers = (getattr(each, "response", None) for each in (error, error.__cause__))
        if optional or (pinned and any(getattr(a, "status_code", 0) == 404 for a in answers)):
            return None
        problem = f"its {file} could not be downloaded. Check the name and the connection."
        raise UserError(f"{problem}\n{error}") from error


def hub_name(folder: Path, pinned: bool = False) -> str | None:
    """hf:NAME, or hf:NAME@COMMIT, if this is a folder in the client's cache."""
    if not (found := SNAPSHOT.search(folder.as_posix())):
        return None
    return HUB + found[1].replace("--", "/") + (f"@{found[2]}" if pinned else "")
