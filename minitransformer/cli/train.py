from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from minitransformer.cli.options import Device, Use
from minitransformer.messages import UserError, note


def train(
    data: Annotated[
        str | None,
        Option(
            metavar="NAME|PATH",
            help="phrasebook (generated; the default), multi30k, wmt14, a folder or a table.",
        ),
    ] = None,
    langs: Annotated[str | None, Option(metavar="en-de", help="Source and target.")] = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="small (the default), tiny, base, big or parser.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, such as dropout=0.2."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder. By default, a new one in runs/.")
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Train up to this step.")] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Or for this long in all.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="For every random draw.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False,
    use: Use = None,
    reference_ops: Annotated[
        bool, Option("--reference-ops", help="Run the readable ops, not the tuned kernels.")
    ] = False,
    device: Device = "auto",
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of the corpus, if it is not UTF-8.")
    ] = None,
) -> None:
    """Train a translator, and score it on the test split."""
    from minitransformer.course.own import using_files
    from minitransformer.training import run
    from minitransformer.training.interruption import Interrupted
    from minitransformer.training.parallel.ranks import world
    from minitransformer.training.reporting.display import sample_lines

    ranks = world()
    try:
        with ranks.together(), using_files(use) as own:
            result = run.train(
                data,
                langs=langs,
                preset=preset,
                settings=dict(map(key_and_value, changes or [])),
                out=out,
                steps=steps,
                minutes=minutes,
                seed=seed,
                resume=resume,
                own=own,
                reference_ops=reference_ops,
                device=device,
                encoding=encoding,
            )
    except Interrupted as stop:
        if ranks.leads:
            note(str(stop))
        raise typer.Exit(130) from None
    if not ranks.leads:
        return
    print(sample_lines(result.samples))
    print(result.scores)
    note(f"To use the model: minitransformer translate {run.quoted(result.folder)}")


def key_and_value(change: str) -> tuple[str, str]:
    key, equals, value = change.partition("=")
    if not equals:
        raise UserError(f"--set {change}: write KEY=VALUE, as in --set dropout=0.2.")
    return key.strip(), value
