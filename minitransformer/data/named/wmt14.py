"""WMT 2014 English-German and English-French, the paper's corpora (section 5.1)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from minitransformer.data.cache import digest_of
from minitransformer.data.corpus import Corpus, Split
from minitransformer.data.named.downloads import Downloads, RemoteFile
from minitransformer.data.readers.archives import check_members, read_member_pairs
from minitransformer.data.text import Pair
from minitransformer.messages import UserError, note


@dataclass(frozen=True)
class Part:
    """An archive and two members. {xx} stands for de or fr, and {side} for en or that code."""

    archive: RemoteFile
    member: str
    english_member: str = ""

    def members(self, languages: tuple[str, str]) -> list[str]:
        patterns = {"en": self.english_member or self.member}
        xx = _foreign(languages)
        return [patterns.get(side, self.member).format(xx=xx, side=side) for side in languages]


EUROPARL = Part(
    RemoteFile(
        "http://www.statmt.org/wmt13/training-parallel-europarl-v7.tgz",
        657_632_379,
        "sha256:0224c7c710c8a063dfd893b0cc0830202d61f4c75c17eb8e31836103d27d96e7",
    ),
    "training/europarl-v7.{xx}-en.{side}",
)
COMMON_CRAWL = Part(
    RemoteFile(
        "http://www.statmt.org/wmt13/training-parallel-commoncrawl.tgz",
        918_311_367,
        "sha256:c7a74e2ea01ac6c920123108627e35278d4ccb5701e15428ffa34de86fa3a9e5",
    ),
    "commoncrawl.{xx}-en.{side}",
)
# Version 9 is WMT14's. Other toolkits default to later and larger ones.
NEWS_COMMENTARY = Part(
    RemoteFile(
        "http://www.statmt.org/wmt14/training-parallel-nc-v9.tgz",
        80_418_416,
        "sha256:cb8953f292298e6877ae433c98912b927cb0766b303f4540512ddd286c748485",
    ),
    "training/news-commentary-v9.{xx}-en.{side}",
)
UNITED_NATIONS = Part(
    RemoteFile(
        "http://www.statmt.org/wmt13/training-parallel-un.tgz",
        2_365_634_246,
        "sha256:29141b5c1eba149a94f7a59d3b1a834b2e47fe0f8758d68dcd77a3d3f497ee47",
    ),
    "un/undoc.2000.fr-en.{side}",
)
GIGA = Part(
    RemoteFile(
        "http://www.statmt.org/wmt10/training-giga-fren.tar",
        2_595_102_720,
        "sha256:3ff8319f6919393520559bfbc7ad6a747ec81b3abc7be9993b338d4b017b4d9a",
    ),
    "giga-fren.release2.fixed.{side}.gz",
)
NEWSTEST2013 = Part(
    RemoteFile(
        "http://data.statmt.org/wmt19/translation-task/dev.tgz",
        38_654_961,
        "sha256:7a7deccf82ebb05ba508dba5eb21356492224e8f630ec4f992132b029b4b25e7",
    ),
    "dev/newstest2013.{side}",
)
NEWSTEST2014 = Part(
    RemoteFile(
        "https://statmt.org/wmt14/test-full.tgz", 3_255_445, "md5:a8cd784e006feb32ac6f3d9ec7eb389a"
    ),
    "test-full/newstest2014-{xx}en-ref.{xx}.sgm",
    english_member="test-full/newstest2014-{xx}en-src.en.sgm",
)

TRAINING = {
    "de": [EUROPARL, COMMON_CRAWL, NEWS_COMMENTARY],
    "fr": [EUROPARL, COMMON_CRAWL, NEWS_COMMENTARY, UNITED_NATIONS, GIGA],
}
FULL_TEST_LINES = 3_003
# Estimates, scaled from the preparation of a sample of the English-German text.
PREPARED_BYTES = {"de": 700_000_000, "fr": 6_000_000_000}


def open_wmt14(languages: tuple[str, str]) -> Corpus:
    if set(languages) not in ({"en", "de"}, {"en", "fr"}):
        raise UserError(
            f"wmt14 has en-de, en-fr, de-en and fr-en, not --langs {'-'.join(languages)}."
        )
    downloads = Downloads("wmt14")
    training = TRAINING[_foreign(languages)]

    def fetch_all() -> list[Path]:
        # The small archives go first, so that a dead address shows before a long wait.
        archives = [part.archive for part in (NEWSTEST2014, NEWSTEST2013, *training)]
        return downloads.fetch(archives, prepared_bytes=PREPARED_BYTES[_foreign(languages)])

    def path_of(part: Part) -> Path:
        return downloads.fetch([part.archive])[0]

    def read(part: Part) -> Iterator[Pair]:
        return read_member_pairs(path_of(part), *part.members(languages))

    @cache
    def check_training_archives() -> None:
        downloads.fetch([part.archive for part in training])
        note(f"Checking the contents of {len(training)} archives.")
        for part in training:
            check_members(path_of(part), part.members(languages))

    def read_training() -> Iterator[Pair]:
        check_training_archives()
        for part in training:
            yield from read(part)

    @cache
    def test_pairs() -> list[Pair]:
        pairs = list(read(NEWSTEST2014))
        if len(pairs) != FULL_TEST_LINES:
            note(
                f"Warning: this newstest2014 has {len(pairs):,} lines, not the full set's "
                f"{FULL_TEST_LINES:,}, so its scores do not compare with scores on that."
            )
        return pairs

    return Corpus(
        name="wmt14",
        description=f"WMT14 {'-'.join(languages)}",
        languages=languages,
        splits={
            "train": Split("train", read_training),
            "val": Split("newstest2013", lambda: read(NEWSTEST2013)),
            "test": Split("newstest2014", lambda: iter(test_pairs()), has_versions=True),
        },
        identify=lambda: [digest_of(path) for path in fetch_all()],
    )


def _foreign(languages: tuple[str, str]) -> str:
    return languages[1] if languages[0] == "en" else languages[0]
