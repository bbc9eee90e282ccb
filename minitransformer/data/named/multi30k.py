"""Multi30k: image captions in English, German and French (Elliott et al. 2016, 2017)."""

from collections.abc import Iterator
from functools import partial

from minitransformer.data.cache import digest_of
from minitransformer.data.corpus import Corpus, Split
from minitransformer.data.named.downloads import Downloads, RemoteFile
from minitransformer.data.text import Pair, read_parallel
from minitransformer.messages import UserError

ADDRESS = (
    "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw"
)
LANGUAGES = ("en", "de", "fr")
STEMS = {"train": "train", "val": "val", "test": "test_2016_flickr"}
SPLIT_NAMES = {"train": "train", "val": "val", "test": "test2016"}
FILES = {
    name: RemoteFile(f"{ADDRESS}/{name}", size, f"sha256:{sha256}")
    for name, size, sha256 in [
        (
            "test_2016_flickr.de.gz",
            22890,
            "9204244e408ccb38d2a55cfcd344df15005fc42a07a6e55ca6c52b6ababb8cc8",
        ),
        (
            "test_2016_flickr.en.gz",
            21077,
            "611d361c6334bc7246101d48097c13cf5c4413c5befc793cc629934359d532d9",
        ),
        (
            "test_2016_flickr.fr.gz",
            22310,
            "6d326e188d259fb1d04ac19eae3af956559b3a0b93d7635e56c90987c40c8b90",
        ),
        ("train.de.gz", 637044, "726e39b2fa9eb9ffb6dc763fb35a179f80fae06ffc5d28b6ace5faa883de28a6"),
        ("train.en.gz", 568929, "d79cfa999dd4c51d2cb42499b6796d5a882c3a8a961923c25a898c90f8bbd56f"),
        ("train.fr.gz", 604242, "622e75069e9f4c577425c4f277116ce66e63a2401c0a2312d90073cb12379a3c"),
        ("val.de.gz", 24681, "f0cba2f995189cf5770f29a8a9a537a3ad3f51657ad873405082ff6863a5e75a"),
        ("val.en.gz", 21650, "14f7d25ddd868909a9213e361768460edcacdd6ab9d1e77b92560dc10c10dc28"),
        ("val.fr.gz", 23001, "ca3106f1a72390591d25f6c45cb4cd39dec4cd3f123e099748a3ce5256c160e9"),
    ]
}


def open_multi30k(languages: tuple[str, str]) -> Corpus:
    if not set(languages) <= set(LANGUAGES):
        raise UserError(
            f"multi30k has en, de and fr in any direction, not --langs {'-'.join(languages)}."
        )
    downloads = Downloads("multi30k")

    def files_of(*splits: str) -> list[RemoteFile]:
        return [FILES[f"{STEMS[split]}.{code}.gz"] for split in splits for code in languages]

    def read(split: str) -> Iterator[Pair]:
        source, target = downloads.fetch(files_of(split))
        return read_parallel(source, target)

    return Corpus(
        name="multi30k",
        description=f"Multi30k {'-'.join(languages)}",
        languages=languages,
        splits={split: Split(name, partial(read, split)) for split, name in SPLIT_NAMES.items()},
        identify=lambda: [digest_of(path) for path in downloads.fetch(files_of(*STEMS))],
    )
