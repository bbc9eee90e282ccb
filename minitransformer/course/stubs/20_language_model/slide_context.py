"""Exercise 20.7: past max_length. About 10 minutes.

A model has max_length positions, and START takes the first. So a context holds at most
max_length - 1 tokens. If the new token makes it longer than that, keep only the newest
max_length // 2 tokens, the new one among them.

Check it with course.check("20.7") in the chapter.
"""


def slide_context(context: list[int], token: int, max_length: int) -> list[int]:
    """A new list: the context with the token at its end, cut if it has grown too long."""
    raise NotImplementedError
