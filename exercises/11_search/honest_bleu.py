"""Exercise 11.8: a score that is too good (section 6.1). About 10 minutes.

This function runs, and reports a fine score that nobody else can reproduce. Fix it.

    tokenizer.encode(lines)      a list of ids for each line of text
    tokenizer.decode(sentences)  a line of text for each list of ids
    tokenizer.pieces(ids)        the vocabulary's entry for each id
    bleu(hypotheses, references) corpus BLEU of lines of text

Check it with course.check("11.8") in the chapter.
"""

from minitransformer.data.tokenizer import Tokenizer
from minitransformer.search.scoring import bleu


def score_outputs(tokenizer: Tokenizer, outputs: list[list[int]], references: list[str]) -> float:
    """The BLEU to publish, for the ids that a search returned and the references' raw text."""
    said = [" ".join(tokenizer.pieces(ids)) for ids in outputs]
    wanted = [" ".join(tokenizer.pieces(ids)) for ids in tokenizer.encode(references)]
    scores = [bleu([one], [other]) for one, other in zip(said, wanted, strict=True)]
    return sum(scores) / len(scores)
