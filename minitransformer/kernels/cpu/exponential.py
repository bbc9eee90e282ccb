"""The fastest exponential for logits: e^x is also 2^(x log2 e).

With AVX-512 on Linux, NumPy's exp2 takes half the time of its exp. Elsewhere it is a scalar loop.
The factor costs nothing, since it goes into the small operand of the product that makes the logits.
"""

import math
import sys

import numpy as np
from numpy.lib.introspect import opt_func_info

_target = opt_func_info("^exp2$", "float32").get("exp2", {}).get("ff", {}).get("current")
IN_BASE_2 = sys.platform == "linux" and _target in ("AVX512_SKX", "X86_V4")


def exponential() -> tuple[np.ufunc, float]:
    """power and factor, such that power(factor * x) is exp(x)."""
    return (np.exp2, math.log2(math.e)) if IN_BASE_2 else (np.exp, 1.0)
