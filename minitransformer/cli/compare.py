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
        Argument(metavar="MODEL MODEL...", help="Run folders; the first is the baseline."),
    ],
    data: Data = None,
    source: Source = None,
    reference: Reference = None,
    split: Split = "test",
    langs: Langs = None,
    columns: Columns = None,
    tokenize: Tokenize = None,
    picture: Annotated[
        Path, Option(metavar="FILE.png", help="Where to draw the runs' curves.")
    ] = Path("compare.png"),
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
            picture=picture,
            beam=beam,
            alpha=alpha,
            encoding=encoding,
            device=device,
            own=own,
            trust_code=trust_code,
        )
    print_result(json_line(result.as_json()) if as_json else str(result))
