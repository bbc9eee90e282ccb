"""Chapter 17: parsing. A tree is a tuple, (label, child, ...), and a word is a string."""

DOG = ("NP", "the", "dog")
SENTENCE = ("S", DOG, ("VP", "saw", ("NP", "a", "cat")), ".")
CHAIN = ("S", ("VP", ("VP", "wait")))
TWINS = ("NP", ("NP", "dogs"), "and", ("NP", "dogs"))
NESTED = (
    "S",
    ("NP", ("NP", "men"), ("PP", "with", ("NP", ("NP", "maps"), ("PP", "of", DOG)), "too")),
    ("VP", "left"),
)


def random_tree(rng, depth=4):
    children = [
        random_tree(rng, depth - 1) if depth and rng.random() < 0.6 else f"w{rng.integers(3)}"
        for _ in range(rng.integers(1, 4))
    ]
    return (["S", "NP", "VP"][rng.integers(3)], *children)
