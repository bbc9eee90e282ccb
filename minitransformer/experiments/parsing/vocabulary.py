"""One token for each word: the word itself if it is common, and otherwise a word-shape class."""

import io
import re
from collections import Counter
from collections.abc import Container, Iterable

import sentencepiece

from minitransformer.data.corpus import Corpus
from minitransformer.data.tokenizer import END, UNKNOWN, Tokenizer

# No word has a bracket in it, and no move begins with a closing one.
ANY_WORD = ")"
WORD_START = "▁"
LONGEST_WORD = 500  # sentencepiece skips what is much longer
RESERVED = re.compile(r"[\s()]|[▁▅]|<unk>|</s>")  # by us, and by sentencepiece


def spellings(word: str) -> list[str]:
    """A word's tokens, most specific first: Binding, binding, )Aa-ing, )Aa-g, )Aa and )."""
    word = word.strip() or word
    if word.isalpha():
        shape = "a" if word.islower() else "Aa" if word.istitle() else "A"
    elif any(character.isdigit() for character in word):
        shape = "a0" if any(character.isalpha() for character in word) else "0"
    else:
        shape = "a." if any(character.isalpha() for character in word) else "."
    endings = [word[-size:] for size in (3, 2, 1) if len(word) > size + 1]
    classes = [f"){shape}-{end}" for end in endings if end.isalpha() and end.islower()]
    plain = len(word) <= LONGEST_WORD and word.isprintable() and not RESERVED.search(word)
    whole = [word, word.lower()] if plain else []
    return [*whole, *classes, f"){shape}", ANY_WORD]


def token_for(word: str, known: Container[str]) -> str:
    return next((token for token in spellings(word) if token in known), ANY_WORD)


def choose_tokens(words: Iterable[str], size: int) -> set[str]:
    """At most `size` tokens: the commonest words, and classes for the rest in the last eighth."""
    counts, whole = Counter(words), Counter[str]()
    for word, count in counts.items():
        # A capital may only mean that the sentence begins here.
        plain = word.istitle() and len(word) > 1 and counts[word.lower()] > count
        whole[spellings(word)[0].lower() if plain else spellings(word)[0]] += count
    known = {token for token, _ in whole.most_common(size * 7 // 8)}
    classes: Counter[str] = Counter()
    for word in counts:
        if token_for(word, known) == ANY_WORD:
            classes.update(token for token in spellings(word) if token.startswith(ANY_WORD))
    return known | {token for token, _ in classes.most_common(size - len(known))}


def whole_token_vocabulary(corpus: Corpus) -> Tokenizer:
    """An id for everything between spaces in the training pairs, so that nothing is split."""
    tokens = {token for pair in corpus.pairs("train") for line in pair for token in line.split(" ")}
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sorted(tokens | {ANY_WORD})),
        model_writer=model,
        model_type="word",
        use_all_vocab=True,
        normalization_rule_name="identity",
        unk_id=UNKNOWN,
        eos_id=END,
        bos_id=-1,
        pad_id=-1,
        num_threads=1,
        minloglevel=2,
    )
    return Tokenizer(model.getvalue())


def token_ids(tokenizer: Tokenizer) -> dict[str, int]:
    entries = enumerate(tokenizer.pieces(range(tokenizer.size)))
    return {piece[1:]: index for index, piece in entries if piece.startswith(WORD_START)}
