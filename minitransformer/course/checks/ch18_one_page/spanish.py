"""The generated task of exercise 18.9, which the chapter trains on too.

A Spanish adjective follows its noun. It agrees with the noun in gender and number, as does the
determiner, and the verb agrees in number.
"""

import random
from itertools import product

MASCULINE = {"cat": "gato", "dog": "perro", "horse": "caballo", "duck": "pato"}
FEMININE = {"cow": "vaca", "goat": "cabra", "hen": "gallina", "frog": "rana"}
ADJECTIVES = {"white": "blanc", "black": "negr", "small": "pequeñ", "old": "viej", "red": "roj"}
VERBS = {"sleep": "duerme", "eat": "come", "run": "corre", "drink": "bebe"}
DETERMINERS = {
    "the": {"o": "el", "a": "la", "os": "los", "as": "las"},
    "our": {"o": "nuestro", "a": "nuestra", "os": "nuestros", "as": "nuestras"},
}


def sentence_pairs(seed=0):
    """All 768 (English, Spanish) pairs, shuffled."""
    nouns, pairs = MASCULINE | FEMININE, []
    for word, adjective, noun, s, verb in product(
        DETERMINERS, ["", *ADJECTIVES], nouns, ["", "s"], VERBS
    ):
        ending = ("o" if noun in MASCULINE else "a") + s
        english = [word, adjective, noun + s, verb if s else verb + "s"]
        spanish = [
            DETERMINERS[word][ending],
            nouns[noun] + s,
            adjective and ADJECTIVES[adjective] + ending,
            VERBS[verb] + ("n" if s else ""),
        ]
        pairs.append((" ".join(filter(None, english)), " ".join(filter(None, spanish))))
    random.Random(seed).shuffle(pairs)
    return pairs
