"""Matrix products that also do the next step, by calling cuBLASLt directly.

An epilogue works on the product's result while that is still in registers, which saves a pass
over memory. The library does not offer every epilogue for every size on every card, and may
refuse one that it has offered. So a caller is told when nothing was computed, and then uses the
kernels of linear.cu.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from ctypes import (
    POINTER,
    Structure,
    byref,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_uint64,
    c_void_p,
    sizeof,
)
from enum import IntEnum
from typing import Any, Literal, NamedTuple

import numpy as np

from minitransformer.backend import Array
from minitransformer.kernels.cuda.card import Card, card
from minitransformer.kernels.cuda.first_use import works
from minitransformer.kernels.cuda.launcher import ALIGNMENT, FLOAT32, blocks, usable
from minitransformer.kernels.cuda.products import COMPUTE_32F, WORKSPACE_BYTES, data_type
from minitransformer.messages import note


class Epilogue(IntEnum):
    """The names are those of cublasLt.h, as in the two classes below."""

    BIAS = 4  # add the bias to each row
    RELU_AUX_BIAS = 134  # then apply a ReLU, and write a mask of one bit for each element
    DRELU = 136  # keep the elements that the mask names
    BGRADA = 256  # also write the column sums of b, which are a bias's gradient


class Attribute(IntEnum):
    TRANSA = 3
    TRANSB = 4
    EPILOGUE = 7
    BIAS_POINTER = 8
    EPILOGUE_AUX_POINTER = 11
    EPILOGUE_AUX_LD = 12


class Preference(IntEnum):
    MAX_WORKSPACE_BYTES = 1
    REDUCTION_SCHEME_MASK = 3
    MIN_ALIGNMENT_A_BYTES = 5
    MIN_ALIGNMENT_B_BYTES = 6
    MIN_ALIGNMENT_C_BYTES = 7
    MIN_ALIGNMENT_D_BYTES = 8


class Choice(Structure):
    """cublasLtMatmulHeuristicResult_t. It begins with the algorithm, so both have one address."""

    _fields_ = (
        ("algorithm", c_uint64 * 8),
        ("workspace", c_size_t),
        ("state", c_int),
        ("waves", c_float),
        ("reserved", c_int * 4),
    )


SUMS_IN_FLOAT32 = 2  # how the parts are added when a product is split along its inner axis
MASK_BITS = 128  # each row of a mask is a multiple of this
MOST_PLANS = 4096  # each size of batch has its own

_MADE, _SETTING = POINTER(c_void_p), [c_void_p, c_int, c_void_p, c_size_t]
SIGNATURES: dict[str, list] = {
    "cublasLtCreate": [_MADE],
    "cublasLtMatmulDescCreate": [_MADE, c_int, c_int],
    "cublasLtMatmulDescSetAttribute": _SETTING,
    "cublasLtMatmulDescDestroy": [c_void_p],
    "cublasLtMatrixLayoutCreate": [_MADE, c_int, c_uint64, c_uint64, c_int64],
    "cublasLtMatrixLayoutDestroy": [c_void_p],
    "cublasLtMatmulPreferenceCreate": [_MADE],
    "cublasLtMatmulPreferenceSetAttribute": _SETTING,
    "cublasLtMatmulAlgoGetHeuristic": [*[c_void_p] * 7, c_int, c_void_p, c_void_p],
    "cublasLtMatmul": [*[c_void_p] * 14, c_size_t, c_void_p],
}


class Plan(NamedTuple):
    """What the library needs to know of one product. None of it is on the GPU."""

    description: c_void_p
    layouts: list[c_void_p]  # of b, a and out
    choice: Choice | None  # None if the library has no algorithm for it


class Refused(RuntimeError):
    """A call to the library returned an error."""


def key_of(epilogue: Epilogue, transpose: str, a: Array, b: Array, out: Array) -> tuple:
    return epilogue, transpose, a.shape, b.shape, a.dtype, out.dtype


class Library:
    def __init__(self, owner: Card) -> None:
        self.card = owner
        self.functions = {name: getattr(owner.cublaslt, name) for name in SIGNATURES}
        for name, function in self.functions.items():
            function.argtypes, function.restype = SIGNATURES[name], c_int
        self.workspace = owner.xp.empty(WORKSPACE_BYTES, np.uint8)
        self.plans: dict[tuple, Plan] = {}
        self.refused: set[tuple] = set()  # the keys of products not to ask for again
        self.handle, self.preference = self.create(""), self.create("MatmulPreference")
        values: dict[Preference, Any] = {each: c_int(ALIGNMENT) for each in Preference}
        values[Preference.MAX_WORKSPACE_BYTES] = c_uint64(WORKSPACE_BYTES)
        values[Preference.REDUCTION_SCHEME_MASK] = c_int(SUMS_IN_FLOAT32)
        for key, value in values.items():
            arguments = self.preference, key, byref(value), sizeof(value)
            self.call("MatmulPreferenceSetAttribute", *arguments)

    def call(self, name: str, *arguments: object) -> None:
        if status := self.functions[f"cublasLt{name}"](*arguments):
            raise Refused(f"cublasLt{name} failed with cuBLAS status {status}")

    def create(self, kind: str, *arguments: object) -> c_void_p:
        self.call(f"{kind}Create", byref(made := c_void_p()), *arguments)
        return made

    def set(self, description: c_void_p, name: Attribute, value: Any) -> None:
        self.call("MatmulDescSetAttribute", description, name, byref(value), sizeof(value))

    def plan(self, epilogue: Epilogue, transpose: str, a: Array, b: Array, out: Array) -> Plan:
        key = key_of(epilogue, transpose, a, b, out)
        if key not in self.plans:
            if len(self.plans) == MOST_PLANS:
                self.destroy(self.plans.pop(next(iter(self.plans))))
            self.plans[key] = self.new_plan(epilogue, transpose, a, b, out)
        return self.plans[key]

    def new_plan(self, epilogue: Epilogue, transpose: str, a: Array, b: Array, out: Array) -> Plan:
        description = self.create("MatmulDesc", COMPUTE_32F, data_type(FLOAT32))
        # The library reads columns where we store rows, so its first operand is our b.
        self.set(description, Attribute.TRANSA, c_int(transpose == "b"))
        self.set(description, Attribute.TRANSB, c_int(transpose == "a"))
        self.set(description, Attribute.EPILOGUE, c_int(epilogue))
        # Its choice depends on how these are aligned, so show it the worst that it will meet.
        worst = c_void_p(self.card.address(self.workspace) // 256 * 256 + ALIGNMENT)
        if epilogue != Epilogue.DRELU:
            self.set(description, Attribute.BIAS_POINTER, worst)
        if epilogue in (Epilogue.RELU_AUX_BIAS, Epilogue.DRELU):
            self.set(description, Attribute.EPILOGUE_AUX_POINTER, worst)
            self.set(description, Attribute.EPILOGUE_AUX_LD, c_int64(8 * mask_shape(out)[1]))
        layouts = [
            self.create("MatrixLayout", data_type(x.dtype), x.shape[1], x.shape[0], x.shape[1])
            for x in (b, a, out)
        ]
        choice, found = Choice(), c_int()
        problem = description, *layouts, layouts[-1], self.preference
        status = self.functions["cublasLtMatmulAlgoGetHeuristic"](
            self.handle, *problem, 1, byref(choice), byref(found)
        )
        offered = status == 0 and found.value > 0 and choice.state == 0
        return Plan(description, layouts, choice if offered else None)

    def destroy(self, plan: Plan) -> None:
        self.call("MatmulDescDestroy", plan.description)
        for layout in plan.layouts:
            self.call("MatrixLayoutDestroy", layout)


_off: ContextVar[tuple[Epilogue, ...]] = ContextVar("epilogues off", default=())


@contextmanager
def switched_off(*epilogues: Epilogue) -> Iterator[None]:
    """Within this block, these epilogues are not on offer; if none is named, none is."""
    token = _off.set(epilogues or tuple(Epilogue))
    try:
        yield
    finally:
        _off.reset(token)


def mask_shape(out: Array) -> tuple[int, int]:
    """Of the bytes that hold a ReLU's mask. Only the library knows the order of the bits."""
    return len(out), blocks(out.shape[1], MASK_BITS) * MASK_BITS // 8


def product_then(
    epilogue: Epilogue,
    a: Array,
    b: Array,
    transpose: Literal["", "a", "b"] = "",
    *,
    out: Array,
    bias: Array | None = None,
    mask: Array | None = None,
    add: bool = False,
) -> bool:
    """As products.product, with an epilogue. `bias` has out's dtype. False if nothing was done."""
    rows, inner = a.shape[::-1] if transpose == "a" else a.shape
    b_inner, columns = b.shape[::-1] if transpose == "b" else b.shape
    if inner != b_inner or a.dtype != b.dtype or out.shape != (rows, columns):
        raise TypeError(f"no product of {a.dtype} {a.shape} and {b.dtype} {b.shape} is {out.shape}")
    if bias is not None and (bias.size, bias.dtype) != (columns, out.dtype):
        raise TypeError(f"a bias of {bias.dtype} {bias.shape} does not fit {out.dtype} {out.shape}")
    arrays = [x for x in (a, b, out, bias, mask) if x is not None]
    if epilogue in _off.get() or not works("cuBLASLt", a.dtype) or not all(map(usable, arrays)):
        return False
    gpu = card()
    if Library not in gpu.kept:
        gpu.kept[Library] = Library(gpu)
    library, address, problem = gpu.kept[Library], gpu.address, (epilogue, transpose, a, b, out)
    if key_of(*problem) in library.refused:
        return False
    try:
        description, (b_layout, a_layout, layout), choice = library.plan(*problem)
        if choice is None:
            return False
        if bias is not None:
            library.set(description, Attribute.BIAS_POINTER, c_void_p(address(bias)))
        if mask is not None:
            library.set(description, Attribute.EPILOGUE_AUX_POINTER, c_void_p(address(mask)))
        library.call(
            "Matmul",
            *(library.handle, description),
            *(byref(c_float(1)), address(b), b_layout, address(a), a_layout),
            *(byref(c_float(add)), address(out), layout, address(out), layout),
            *(byref(choice), address(library.workspace), WORKSPACE_BYTES, gpu.stream()),
        )
    except Refused as error:
        if not library.refused:
            note(f"{error} for {epilogue.name}. At such sizes a plain product takes over.")
        library.refused.add(key_of(*problem))
        return False
    return True
