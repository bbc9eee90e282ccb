from pathlib import Path
from typing import Annotated

from typer import Option

from minitransformer.cli.options import Model
from minitransformer.messages import note


def export(
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder to write.")],
    model: Model = None,
    # Taken, as by every command that opens a model, but of no use here.
    use: Annotated[list[Path] | None, Option(hidden=True)] = None,
    trust_code: Annotated[bool, Option("--trust-code", hidden=True)] = False,
) -> None:
    """Write a model as a folder that transformers loads. The paper's takes the Marian format."""
    from minitransformer.inference.export import folder

    if use or trust_code:
        note("Export runs none of your code: the format holds only the library's layers.")
    note(f"Wrote the model to {folder.export(model, out=out)}.")
