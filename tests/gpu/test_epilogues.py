"""The cuBLASLt calls. Their values are checked in test_kernels.py."""

import ctypes
import re
from pathlib import Path

import numpy as np
import pytest

from minitransformer.kernels.cuda import epilogues
from minitransformer.kernels.cuda.checking import cases as checks
from minitransformer.kernels.cuda.checking.cases import TOLERANCES, error_of
from minitransformer.kernels.cuda.epilogues import Attribute, Epilogue, Preference, product_then


def test_with_epilogues_no_kernel_passes_over_a_products_output(emulated):
    checks.on_card(checks.check_model, "bfloat16")
    assert set(emulated.cublaslt.epilogues) == set(Epilogue)
    assert not {"add_bias", "sum_columns"} & set(emulated.launched)


@pytest.mark.parametrize("missing", Epilogue)
def test_any_epilogue_may_be_missing(emulated, missing):
    emulated.cublaslt.offered.remove(missing)
    assert error_of(checks.check_feed_forward, "float16") < TOLERANCES["float16"]
    assert {"add_bias", "sum_columns"} & set(emulated.launched)
    assert error_of(checks.IN_EVERY_PRECISION["cuBLASLt"], "float16") < TOLERANCES["float16"]


@pytest.mark.parametrize("status", [3, 13, 15])  # no memory, failed to launch, not supported
@pytest.mark.parametrize("failing", Epilogue)
def test_a_plain_product_takes_over_from_an_error(emulated, capsys, failing, status):
    library, matmul, refused = emulated.cublaslt, emulated.cublaslt.cublasLtMatmul, []

    def faulty(handle, description, *rest):
        if library.objects[description.value][Attribute.EPILOGUE] != failing:
            return matmul(handle, description, *rest)
        refused.append(description)
        return status

    library.cublasLtMatmul = faulty
    assert error_of(checks.check_feed_forward, "float16") < TOLERANCES["float16"]
    calls = len(refused)
    assert error_of(checks.check_feed_forward, "float16") < TOLERANCES["float16"]
    assert len(refused) == calls > 0  # it is not asked twice
    assert capsys.readouterr().err.count(f"status {status} for {failing.name}") == 1


def test_plans_are_reused_and_the_oldest_destroyed(emulated, monkeypatch):
    monkeypatch.setattr(epilogues, "MOST_PLANS", 2)
    w, bias, alive = np.eye(8, dtype=np.float32), np.ones(8, np.float32), []
    for rows in (1, 1, 2, 3, 1):
        x, y = np.ones((rows, 8), np.float32), emulated.empty((rows, 8), np.float32)
        assert product_then(Epilogue.BIAS, x, w, out=y, bias=bias) and (y == 2).all()
        alive.append(len(emulated.cublaslt.objects))
    assert alive == [6, 6, 10, 10, 10]


@pytest.fixture(scope="module")
def nvidia():
    """The real library, and its header."""
    pathfinder = pytest.importorskip("cuda.pathfinder", reason="needs the cuda13 or cuda12 extra")
    header = Path(pathfinder.find_nvidia_header_directory("cublas"), "cublasLt.h")
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", header.read_text(encoding="utf-8"), flags=re.DOTALL)
    return ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("cublasLt").abs_path), text


def test_names_and_numbers_are_those_of_nvidias_header(nvidia):
    library, text = nvidia

    def value_of(name):
        parts = re.findall(r"\w+", re.search(rf"\b{name} = (.*?),", text)[1])
        return sum(int(part) if part.isdigit() else value_of(part) for part in parts)

    for prefix, names in [
        ("EPILOGUE", Epilogue),
        ("MATMUL_DESC", Attribute),
        ("MATMUL_PREF", Preference),
    ]:
        assert [value_of(f"CUBLASLT_{prefix}_{each.name}") for each in names] == list(names)
    assert value_of("CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE") == epilogues.SUMS_IN_FLOAT32
    for name, signature in epilogues.SIGNATURES.items():
        assert hasattr(library, name)
        parameters = re.search(rf"CUBLASWINAPI\s+{name}\((.*?)\)", text, re.DOTALL)[1].split(",")
        narrow = r"\s*(int|cudaDataType(_t)?|cublasComputeType_t|\w+Attributes_t) \w+"
        assert [ctypes.sizeof(each) == 4 for each in signature] == [
            bool(re.fullmatch(narrow, each)) for each in parameters
        ]


@pytest.mark.parametrize("epilogue", Epilogue)
def test_the_real_library_accepts_our_descriptions(emulated, nvidia, epilogue):
    """All but its handle and its choice of algorithm work without a GPU, and refuse wrong sizes."""
    for name in epilogues.SIGNATURES.keys() - {"cublasLtCreate"}:
        setattr(emulated.cublaslt, name, nvidia[0][name])
    emulated.cublaslt.cublasLtMatmulAlgoGetHeuristic = lambda *_: 15
    library, x = epilogues.Library(emulated), np.ones((8, 8), np.float16)
    plan = library.plan(epilogue, "b", x, x, x)
    with pytest.raises(RuntimeError, match="status 7"):
        library.set(plan.description, Attribute.EPILOGUE_AUX_LD, ctypes.c_int(128))
    library.destroy(plan)
