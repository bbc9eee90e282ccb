import itertools
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from minitransformer.cli.evaluate import (
    AsJson,
    Columns,
    Data,
    Langs,
    Reference,
    Source,
    Split,
    Tokenize,
)
from minitransformer.cli.options import Alpha, Beam, Device, Encoding, TrustCode, Use, using_files
from minitransformer.cli.streams import json_line
from minitransformer.messages import print_result


def compare(
    models: Annotated[
        list[str],
        Argument(
            metavar="MODEL MODEL...",
            help="Models, or folders of seeds. The first is the baseline.",
        ),
    ],
    data: Data = None,
    source: Source = None,
    reference: Reference = None,
    split: Split = "test",
    langs: Langs = None,
    columns: Columns = None,
    tokenize: Tokenize = None,
    picture: Annotated[
        Path | None,
        Option(metavar="FILE.png", help="The runs' curves. By default, a new compare.png."),
    ] = None,
    table: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the table: .md, .csv or .tex.")
    ] = None,
    as_json: AsJson = False,
    beam: Beam = None,
    alpha: Alpha = None,
    use: Use = None,
    trust_code: TrustCode = False,
    device: Device = "auto",
    encoding: Encoding = "utf-8-sig",
) -> None:
    """Score models on one test set, test their differences, and draw their curves together."""
    from minitransformer.training.reporting import comparison

    with using_files(use) as own:
        result = comparison.compare(
            models,
            data=data,
            source=source,
            reference=reference,
            split=split,
            langs=langs,
            columns=columns,
            tokenize=tokenize,
            picture=picture or unused_picture(),
            table=table,
            beam=beam,
            alpha=alpha,
            encoding=encoding,
            device=device,
            own=own,
            trust_code=trust_code,
        )
    print_result(json_line(result.as_json()) if as_json else str(result))


def unused_picture() -> Path:
    names = (f"compare-{number}.png" for number in itertools.count(2))
    return Path(
        next(itertools.filterfalse(os.path.lexists, itertools.chain(["compare.png"], names)))
    )
