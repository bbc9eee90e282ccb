"""Exercise 17.4: the score of Table 4. About 15 minutes.

gold[i] is the list of sentence i's right brackets, and test[i] is the parser's. A bracket is a
tuple, (label, start, end), and a list may hold the same one more than once.

A test bracket matches an equal gold bracket of its own sentence, and no bracket is in two matches.
Over the whole test set, recall is the fraction of gold brackets that are matched, precision is the
fraction of test brackets that are, and F1 is their harmonic mean.

Check it with course.check("17.4") in the chapter.
"""

from collections import Counter


def bracket_f1(gold: list[list[tuple]], test: list[list[tuple]]) -> tuple[float, float, float]:
    """(recall, precision, F1) as percentages, unrounded. All are 0 if nothing matches.

    Leave the lists as they are.
    """
    raise NotImplementedError
