"""cuBLASLt in NumPy, behind C functions with the prototypes of cublasLt.h.

It follows the header's text on each epilogue: column-major matrices, a bias as long as a column
of the result and of its type, and a mask whose columns are a multiple of 128 bits apart.
"""

import ctypes
import itertools
from ctypes import CFUNCTYPE, POINTER, c_float, c_int, c_int64, c_size_t, c_uint64, c_void_p
from functools import partial

import numpy as np

INVALID_VALUE, NOT_SUPPORTED = 7, 15
BIAS, RELU_AUX_BIAS, DRELU, BGRADA = 4, 134, 136, 256
TRANSA, TRANSB, EPILOGUE, BIAS_POINTER, AUX_POINTER, AUX_LD = 3, 4, 7, 8, 11, 12
DESCRIPTION_SIZES = {TRANSA: 4, TRANSB: 4, EPILOGUE: 4, BIAS_POINTER: 8, AUX_POINTER: 8, AUX_LD: 8}
PREFERENCE_SIZES = {1: 8, 3: 4, 5: 4, 6: 4, 7: 4, 8: 4}
ALGORITHM = 0x5EED


class NumpyCublasLt:
    def __init__(self):
        self.objects, self.numbers = {}, itertools.count(1 << 40)
        self.offered = {BIAS, RELU_AUX_BIAS, DRELU, BGRADA}
        self.epilogues = []  # of the products asked for
        self.submit = lambda work: work()  # where a graph's capture records a product instead
        made, setting = POINTER(c_void_p), (c_void_p, c_int, c_void_p, c_size_t)
        operands, factor = [c_void_p] * 4, POINTER(c_float)
        for name, function, *types in [
            ("Create", lambda place: self.create(place, "handle"), made),
            ("MatmulDescCreate", self.describe, made, c_int, c_int),
            ("MatmulDescSetAttribute", partial(self.set, DESCRIPTION_SIZES), *setting),
            ("MatmulDescDestroy", self.destroy, c_void_p),
            ("MatrixLayoutCreate", self.lay_out, made, c_int, c_uint64, c_uint64, c_int64),
            ("MatrixLayoutDestroy", self.destroy, c_void_p),
            ("MatmulPreferenceCreate", lambda place: self.create(place, {}), made),
            ("MatmulPreferenceSetAttribute", partial(self.set, PREFERENCE_SIZES), *setting),
            ("MatmulAlgoGetHeuristic", self.choose, *[c_void_p] * 7, c_int, c_void_p, c_void_p),
            (
                *("Matmul", self.matmul, c_void_p, c_void_p, factor, *operands, factor, *operands),
                *(c_void_p, c_void_p, c_size_t, c_void_p),
            ),
        ]:
            setattr(self, f"cublasLt{name}", CFUNCTYPE(c_int, *types)(function))

    def create(self, place, content):
        place[0] = number = next(self.numbers)
        self.objects[number] = content
        return 0

    def destroy(self, number):
        return INVALID_VALUE if self.objects.pop(number, None) is None else 0

    def describe(self, place, compute, scale):
        return self.create(place, {}) if (compute, scale) == (68, 0) else NOT_SUPPORTED

    def lay_out(self, place, *layout):
        """layout: type, rows, columns, leading dimension"""
        return self.create(place, layout) if layout[3] >= layout[1] else INVALID_VALUE

    def set(self, sizes, number, name, value, size):
        if sizes.get(name) != size:
            return INVALID_VALUE
        self.objects[number][name] = int.from_bytes(ctypes.string_at(value, size), "little")
        return 0

    def status_of(self, handle, description, a, b, c, d):
        rows, inner = a[2:0:-1] if description[TRANSA] else a[1:3]
        b_inner, columns = b[2:0:-1] if description[TRANSB] else b[1:3]
        if handle != "handle" or inner != b_inner or c != d or d[1:3] != (rows, columns):
            return INVALID_VALUE
        epilogue, pitch = description[EPILOGUE], description.get(AUX_LD, 0)
        if epilogue in (RELU_AUX_BIAS, DRELU) and (pitch % 128 or pitch < rows):
            return INVALID_VALUE
        if a[0] != b[0] or d[0] not in (0, a[0]) or epilogue not in self.offered:
            return NOT_SUPPORTED
        return 0

    def choose(self, *arguments):
        *problem, _, _, results, count = arguments
        status = self.status_of(*map(self.objects.get, problem))
        c_int.from_address(count).value = status == 0
        c_uint64.from_address(results).value = ALGORITHM
        return status

    def matmul(self, handle, description, alpha, a, a_layout, b, b_layout, beta, *rest):
        c, c_layout, d, d_layout, algorithm, *_ = rest
        problem = handle, description, a_layout, b_layout, c_layout, d_layout
        _, description, *layouts = problem = [self.objects.get(each) for each in problem]
        if status := self.status_of(*problem):
            return status
        if c_uint64.from_address(algorithm).value != ALGORITHM or (a | b | c | d) % 16:
            return INVALID_VALUE
        self.epilogues.append(description[EPILOGUE])
        matrices = [(at, *layout) for at, layout in zip((a, b, c, d), layouts, strict=True)]
        self.submit(partial(compute, dict(description), alpha[0], beta[0], matrices))
        return 0


def compute(description, alpha, beta, matrices):
    from tests.gpu.emulator import column_major

    a, b, c, d = (column_major(*matrix) for matrix in matrices)
    a, b = a.astype(np.float32), b.astype(np.float32)
    a, b = a.T if description[TRANSA] else a, b.T if description[TRANSB] else b
    epilogue, (rows, columns) = description[EPILOGUE], d.shape
    if epilogue != DRELU:
        bias = column_major(description[BIAS_POINTER], matrices[3][1], rows, 1, rows)
    if epilogue in (RELU_AUX_BIAS, DRELU):
        memory = ctypes.c_char * (columns * description[AUX_LD] // 8)
        mask = np.frombuffer(memory.from_address(description[AUX_POINTER]), np.uint8)
        mask = mask.reshape(columns, -1)
    with np.errstate(all="ignore"):
        result = alpha * (a @ b) + (beta * c.astype(np.float32) if beta else 0)
        if epilogue in (BIAS, RELU_AUX_BIAS):
            result += bias.astype(np.float32)
        if epilogue == RELU_AUX_BIAS:
            # The header does not say how 0 counts, so here it differs from the reference.
            mask[:, : -(-rows // 8)] = np.packbits(result.T >= 0, axis=1, bitorder="little")
            result = np.maximum(result, 0)
        if epilogue == DRELU:
            result = np.where(np.unpackbits(mask, 1, rows, "little").T, result, 0)
        if epilogue == BGRADA:
            bias[:, 0] = a.sum(axis=1)
        d[...] = result
