"""Exercise 20.3: bits per byte. About 5 minutes.

Our loss uses the natural logarithm, so its unit is the nat. Bits use the logarithm to base 2.
A text's bytes are those of its UTF-8 encoding, spaces and newlines included.

Check it with course.check("20.3") in the chapter.
"""

import math


def bits_per_byte(nats: float, text: str) -> float:
    """`nats` is the loss of the text, summed over all of its tokens. The text is not empty."""
    raise NotImplementedError
