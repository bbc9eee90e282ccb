"""Parquet translation files, as Hugging Face publishes them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from minitransformer.data.tables.headings import Columns, choose_fields
from minitransformer.data.text import Pair, one_line
from minitransformer.messages import UserError

BATCH_ROWS = 10_000


def find_shards(folder: Path, stems: Sequence[str], languages: tuple[str, str]) -> list[Path]:
    """One split's files, such as de-en/train-00000-of-00003.parquet, in order."""
    name = re.compile(rf"({'|'.join(stems)})([-_.].*)?\.parquet")
    for place in (".", "-".join(languages), "-".join(reversed(languages)), "data"):
        shards = sorted(p for p in (folder / place).glob("*.parquet") if name.fullmatch(p.name))
        if not shards:
            continue
        numbered = re.search(r"-\d+-of-(\d+)", shards[0].name)
        if numbered and int(numbered[1]) != len(shards):
            raise UserError(
                f"{shards[0]} is one of {int(numbered[1])} files, but its folder has "
                f"{len(shards)}. Fetch the others, or rename those that you want to use."
            )
        return shards
    return []


def read_parquet(
    paths: Sequence[Path], languages: tuple[str, str], columns: Columns | None = None
) -> Iterator[Pair]:
    """Pairs from a `translation` struct or from a column a language. A null is an empty side."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UserError(
            f"Reading {paths[0]} needs pyarrow: pip install 'minitransformer[parquet]'"
        ) from None
    for path in paths:
        try:
            with pyarrow.parquet.ParquetFile(path) as file:
                # Flattening turns a struct into columns named like "translation.en".
                schema = file.schema_arrow.empty_table().flatten().schema
                names = list(choose_fields(schema.names, languages, columns, str(path)))
                for batch in file.iter_batches(BATCH_ROWS, columns=names):
                    table = pyarrow.Table.from_batches([batch]).flatten()
                    sides = [
                        [
                            one_line(value, f"{path}: column {name}")
                            for value in table[name].to_pylist()
                        ]
                        for name in names
                    ]
                    yield from zip(sides[0], sides[1], strict=True)
        except (pyarrow.ArrowException, OSError, UnicodeError) as error:
            cause = str(error).partition("\n")[0]
            raise UserError(
                f"{path} is not a whole Parquet file; fetch it again.\n{cause}"
            ) from None
