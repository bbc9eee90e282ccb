"""Exercise 14.4: the paper's batch on your hardware (sections 5.1 and 5.2). About 10 minutes.

Check it with course.check("14.4") in the chapter.
"""


def passes_per_step(
    batch_tokens: int, devices: int, memory: int, parameters: int, bytes_per_token: int
) -> int:
    """The fewest passes, one after another, in which the devices can get through one batch.

    memory: the bytes of each device. Each holds all that training with Adam keeps for every
    parameter, in float32. What is left holds a whole number of tokens, at bytes_per_token each.
    The devices make each pass at the same time, on different tokens.

    Raise ValueError if not even one token fits.
    """
    raise NotImplementedError
