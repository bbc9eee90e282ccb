"""Choosing a device, what is said when the GPU cannot be had, and doctor."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from minitransformer import UserError
from minitransformer.doctor import examine
from minitransformer.kernels import devices
from minitransformer.kernels.cuda import card, opening
from minitransformer.kernels.devices import CPU, open_device


@pytest.fixture(autouse=True)
def nothing_chosen(monkeypatch):
    monkeypatch.setattr(card, "_card", None)
    devices.best_device.cache_clear()
    yield
    devices.best_device.cache_clear()


@pytest.fixture
def no_driver(monkeypatch):
    monkeypatch.setattr(devices, "DRIVER", "no-such-library")


def with_driver(monkeypatch, status=0, version=12080, cards=(90,)):
    def give(reference, value):
        reference._obj.value = value
        return 0

    driver = SimpleNamespace(
        cuInit=lambda flags: status,
        cuDriverGetVersion=lambda out: give(out, version),
        cuDeviceGetCount=lambda out: give(out, len(cards)),
        cuDeviceGet=give,
        cuDeviceGetAttribute=lambda out, which, card: give(
            out, dict(zip((75, 76), divmod(cards[card.value], 10), strict=True))[which]
        ),
    )
    loader = SimpleNamespace(**vars(devices.ctypes) | {"CDLL": lambda name: driver})
    monkeypatch.setattr(devices, "ctypes", loader)


def with_cupy(monkeypatch, module):
    monkeypatch.setitem(sys.modules, "ml_dtypes", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "cupy", module)


def refusal():
    with pytest.raises(UserError) as raised:
        open_device("cuda")
    assert len(str(raised.value).splitlines()) <= 2
    return str(raised.value)


def test_auto_says_once_what_it_chose(no_driver, capsys):
    assert open_device("auto") is open_device("auto") is CPU
    assert capsys.readouterr() == ("", "Using the CPU (no NVIDIA GPU found).\n")


def test_auto_takes_a_gpu(emulated, capsys):
    assert open_device("auto").name == "cuda"
    assert capsys.readouterr().err == "Using the GPU (emulated).\n"


def test_without_a_driver_cupy_is_not_even_imported():
    script = (
        "import sys; from minitransformer.kernels import devices\n"
        "devices.DRIVER = 'no-such-library'; devices.open_device('auto')\n"
        "print(*{'cupy', 'ml_dtypes', 'minitransformer.kernels.cuda'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == []


def test_a_missing_driver(no_driver):
    assert "No NVIDIA driver was found. Install one, or use --device cpu" in refusal()


@pytest.mark.parametrize(
    ("driver", "advice"),
    [
        ({"status": 100}, "CUDA_VISIBLE_DEVICES"),
        ({"status": 803}, "error 803"),
        ({"version": 11080}, "update it"),
    ],
)
def test_a_driver_that_does_not_serve(monkeypatch, driver, advice):
    with_driver(monkeypatch, **driver)
    assert advice in refusal()


@pytest.mark.parametrize(
    ("version", "cards", "extra"),
    [
        (12080, [90], 12),
        (13000, [75], 13),
        (14010, [120], 13),
        (13000, [70], 12),
        (13000, [86, 61], 12),
    ],
)
def test_missing_cupy_names_the_extra_for_the_driver_and_cards(
    monkeypatch, capsys, version, cards, extra
):
    with_driver(monkeypatch, version=version, cards=cards)
    with_cupy(monkeypatch, None)
    advice = f'pip install "minitransformer[cuda{extra}]"'
    assert advice in refusal()
    assert open_device("auto") is CPU
    assert advice in capsys.readouterr().err


@pytest.mark.parametrize(
    ("version", "error", "advice"),
    [
        ("13.6.0", "", "too old"),
        ("14.2.0", "cudaErrorInsufficientDriver: CUDA driver version", "built for a newer"),
        ("14.2.0", "cudaErrorMemoryAllocation: out of memory", "nvidia-smi"),
        ("14.2.0", "Failure finding libnvrtc.so\nand much more", "libnvrtc.so"),
    ],
)
def test_a_cupy_that_does_not_serve(monkeypatch, version, error, advice):
    def fail(*_):
        raise RuntimeError(error)

    with_driver(monkeypatch)
    with_cupy(monkeypatch, SimpleNamespace(__version__=version))
    monkeypatch.setattr(opening, "Card", fail)
    assert advice in refusal()


def test_cupy_for_cuda_13_is_to_be_replaced_on_an_older_card(monkeypatch):
    cuda = SimpleNamespace(nvrtc=SimpleNamespace(getVersion=lambda: (13, 0)))
    with_driver(monkeypatch, version=13000, cards=[70])
    with_cupy(monkeypatch, SimpleNamespace(__version__="14.2.0", cuda=cuda))
    monkeypatch.setattr(opening, "Card", lambda *_: SimpleNamespace(name="V100", capability=70))
    assert 'uninstall cupy-cuda13x, then: pip install "minitransformer[cuda12]"' in refusal()


def test_doctor_without_a_gpu(no_driver):
    report = "\n".join(examine())
    assert "numpy" in report
    assert "No NVIDIA driver was found, so all runs on the CPU." in report
    with pytest.raises(UserError, match="No NVIDIA driver"):
        list(examine("cuda"))


@pytest.mark.gpu
def test_doctor_passes_on_a_gpu(real):
    assert list(examine("cuda"))[-1].strip() == "Every kernel agrees with its reference."
