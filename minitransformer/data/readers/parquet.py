"""Parquet translation files, as Hugging Face publishes them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from minitransformer.data.readers.columns import choose_fields
from minitransformer.data.readers.options import Options
from minitransformer.data.text import File, Pair, one_line, open_bytes
from minitransformer.messages import UserError

BATCH_ROWS = 10_000
SAMPLE_ROWS = 200


def find_shards(folder: File, stems: Sequence[str], languages: tuple[str, str]) -> list[File]:
    """One split's files, such as de-en/train-00000-of-00003.parquet, in order."""
    name = re.compile(rf"({'|'.join(stems)})([-_.].*)?\.parquet")
    for place in ("", "-".join(languages), "-".join(reversed(languages)), "data"):
        inside = folder / place if place else folder
        files = inside.iterdir() if inside.is_dir() else ()
        shards = sorted((path for path in files if name.fullmatch(path.name)), key=str)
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


def read_parquet(paths: Sequence[File], options: Options) -> Iterator[Pair]:
    """Pairs from a `translation` struct or from a column a language. A null is an empty side."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UserError(
            f'Reading {paths[0]} needs pyarrow: pip install "minitransformer[parquet]"'
        ) from None
    for path in paths:
        try:
            with open_bytes(path) as stream, pyarrow.parquet.ParquetFile(stream) as file:
                # Flattening turns a struct into columns named like "translation.en".
                schema = file.schema_arrow.empty_table().flatten().schema
                first = list(islice(file.iter_batches(SAMPLE_ROWS), 1))
                records = pyarrow.Table.from_batches(first).flatten().to_pylist() if first else []
                names = list(choose_fields(records, schema.names, options, str(path)))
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
