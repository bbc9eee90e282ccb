"""Puts the course's files into a build as they were shipped, and leaves out the marking notes."""

import runpy
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CourseFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root).resolve()
        # Importing the package would need its dependencies, which a build does not have.
        script = root / "minitransformer/course/folders/shipped.py"
        module = SimpleNamespace(**runpy.run_path(str(script)))
        shipped = module.Shipped(root)
        self.staging = tempfile.TemporaryDirectory()
        if version == "editable":
            shipped.keep_originals()
            return

        originals = {name: shipped.read(name) for name in shipped.names()}
        files = {name: content for name, content in originals.items() if content is not None}
        # A file with no original stays on the list, so that `course init` can name it.
        ids = {name: min(blobs) for name, blobs in shipped.ids.items()}
        ids |= {name: module.blob_id(content) for name, content in files.items()}
        files[module.LIST] = module.as_list(ids)
        inside = "minitransformer/course/" if self.target_name == "wheel" else ""
        for name, content in files.items():
            path = Path(self.staging.name, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            build_data["force_include"][str(path)] = inside + name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.staging.cleanup()
