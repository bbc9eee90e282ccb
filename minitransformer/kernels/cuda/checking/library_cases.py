"""The cases for what the kernels are built on: the casts, cuBLAS and cuBLASLt.

No reference op does just this, so on the host each case spells out the result in NumPy.
"""

import numpy as np

from minitransformer.backend import Array
from minitransformer.kernels.cuda.checking.bench import Bench
from minitransformer.kernels.cuda.epilogues import Epilogue, mask_shape, product_then
from minitransformer.kernels.cuda.launcher import FLOAT32
from minitransformer.kernels.cuda.precision import converted
from minitransformer.kernels.cuda.products import product

# Rows, inner size, columns. The libraries split a long sum into parts, by other code.
SIZES = (77, 24, 136), (2051, 128, 64)


def quarters(bench: Bench, *shape: int, dtype: np.dtype | None = None) -> Array:
    """In the precision under test, which holds them exactly."""
    return bench.xp.asarray((bench.rng.integers(-2, 3, shape) / 4).astype(dtype or bench.dtype))


def check_casts(bench: Bench) -> list[Array]:
    wide, narrow = bench.array(9, 264), quarters(bench, 9, 264)
    if not bench.on_card:
        return [wide, narrow]
    return [converted(wide, bench.dtype), converted(narrow, FLOAT32)]


def check_cublas(bench: Bench) -> list[Array]:
    """The three products of a linear layer; the last is added to float32."""
    results = []
    for rows, inner, columns in SIZES:
        x, w = quarters(bench, rows, inner), quarters(bench, inner, columns)
        dy, dw = quarters(bench, rows, columns), quarters(bench, inner, columns, dtype=FLOAT32)
        padded = quarters(bench, rows, columns + 8)  # rows that lie apart, as the logits' do
        if bench.on_card:
            product(x, w, out=padded[:, :columns])
            results += [padded, product(dy, w, "b")]
            results += [product(x, dy, "a", out=dw, add=True, scale=0.5)]
        else:
            padded[:, :columns] = x @ w
            results += [padded, dy @ w.T, dw + x.T @ dy / 2]
    return results


def check_cublaslt(bench: Bench) -> list[Array]:
    """Each epilogue. One that the library does not offer is not wrong, and gives None."""
    results = []
    for rows, inner, columns in SIZES:
        x, w = quarters(bench, rows, inner), quarters(bench, inner, columns)
        outer = quarters(bench, columns, inner)
        # Odd multiples of 1/32, so that no sum is 0, which the mask may count on either side.
        bias = bench.xp.asarray((bench.rng.choice([-9, -1, 3], columns) / 32).astype(bench.dtype))
        dy, dw = quarters(bench, rows, columns), quarters(bench, inner, columns, dtype=FLOAT32)
        y, hidden, dhidden = (quarters(bench, rows, columns) for _ in range(3))
        dbias = quarters(bench, columns, dtype=FLOAT32)
        if not bench.on_card:
            y = x @ w + bias
            results += [y, np.maximum(y, 0), x @ outer.T * (y > 0), dw + x.T @ dy, dy.sum(axis=0)]
            continue
        mask = bench.xp.zeros(mask_shape(y), np.uint8)
        added = product_then(Epilogue.BIAS, x, w, out=y, bias=bias)
        masked = product_then(Epilogue.RELU_AUX_BIAS, x, w, out=hidden, bias=bias, mask=mask)
        kept = masked and product_then(Epilogue.DRELU, x, outer, "b", out=dhidden, mask=mask)
        summed = product_then(Epilogue.BGRADA, x, dy, "a", out=dw, bias=dbias, add=True)
        found = (y, added), (hidden, masked), (dhidden, kept), (dw, summed), (dbias, summed)
        results += [array if offered else None for array, offered in found]
    return results
