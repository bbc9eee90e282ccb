"""What the demo tells a visitor that a model knows, and which sentences it offers to try."""

from pathlib import PureWindowsPath

from minitransformer.data.phrasebook import SUGGESTIONS
from minitransformer.inference.loading import Loaded

# By the name of a corpus: what its text is, and English sentences of that kind.
CORPORA = {
    "tatoeba": (
        "short everyday sentences",
        ["Thank you very much.", "Where is the nearest station?", "I forgot my umbrella at home."],
    ),
    "multi30k": (
        "descriptions of photographs",
        ["A little girl is playing with a brown dog in the snow."],
    ),
    "phrasebook": ("a generated phrasebook, with a fixed list of words", [*SUGGESTIONS]),
    "wmt14": ("news, parliamentary debates and web pages", []),
}


def corpora_of(model: Loaded) -> list[str]:
    """Their names, without their folders. A Windows path splits at either kind of slash."""
    given = (model.config.data, *model.config.more_data) if model.config else ()
    return list(dict.fromkeys(PureWindowsPath(data).name for data in given if data))


def what_it_knows(model: Loaded) -> str:
    corpora = corpora_of(model)
    if not corpora:
        return "We have no record of what this model was trained on."
    texts = " and ".join(f"{CORPORA[c][0]} ({c})" if c in CORPORA else c for c in corpora)
    learned = "It was fine-tuned on" if model.config and model.config.init else "It has read only"
    return f"{learned} {texts}. On other text it may be fluent and wrong."


def sentences_to_try(model: Loaded) -> list[str]:
    if model.languages[0] != "en":
        return []
    return [line for name in corpora_of(model) if name in CORPORA for line in CORPORA[name][1]]
