import pytest

from tests.models.saved import save_random


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch", reason="needs the `oracles` extra")


@pytest.fixture(scope="session")
def transformers(torch):
    return pytest.importorskip("transformers", reason="needs the `oracles` extra")


@pytest.fixture
def saved(tmp_path, torch, transformers):
    """saved(kind) is a folder that transformers wrote, and its model."""

    def save(kind, **changes):
        folder = tmp_path / "published"
        return folder, save_random(kind, folder, torch, transformers, **changes)

    return save
