from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from minitransformer.cli.options import Use, using_files
from minitransformer.cli.train import Changes, Config, as_settings
from minitransformer.messages import note, print_result


def record(
    task: Annotated[str, Argument(metavar="TASK", help="sprint or five-minutes.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the runs, the table and the curves.")],
    preset: Annotated[str, Option(metavar="NAME", help="What the entry starts from.")] = "fast",
    config: Config = None,
    changes: Changes = None,
    use: Use = None,
    against: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the record's runs here, for several entries.")
    ] = None,
) -> None:
    """Test a recipe against the best that we know, on a fixed budget and over three seeds."""
    from minitransformer.experiments import records
    from minitransformer.runs.settings import read_settings
    from minitransformer.training.interruption import Interrupted

    settings = read_settings(config) | as_settings(changes or [])
    try:
        with using_files(use) as own:
            result = records.try_for_record(
                task, out.expanduser(), preset=preset, settings=settings, own=own, against=against
            )
    except Interrupted:
        note("Stopped and saved. To go on, give the same command again.")
        raise typer.Exit(130) from None
    print_result(f"{result}\n{records.verdict(result)}")
