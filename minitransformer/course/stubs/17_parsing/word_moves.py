"""Exercise 17.6: one token for each word (section 6.3). About 20 minutes.

A word's move is (parent, nth, opens):

    opens     the labels of the phrases that begin at this word, outermost first
    parent    the label of the innermost phrase that holds both this word and the one before;
              "TOP" for the first word
    nth       which of the phrases with that label it is, among all that hold the word before:
              1 for the innermost, 2 for the next one out; 1 for the first word

For (NP (NP XX XX )NP (PP XX (NP XX )NP )PP )NP, "the dog with spots", the moves are

    [("TOP", 1, ["NP", "NP"]), ("NP", 1, []), ("NP", 2, ["PP"]), ("PP", 1, ["NP"])]

Check it with course.check("17.6") in the chapter.
"""


def word_moves(tokens: list[str]) -> list[tuple[str, int, list[str]]]:
    """One move for each XX. The tokens are those of one valid tree, as exercise 17.1 gives them."""
    raise NotImplementedError
