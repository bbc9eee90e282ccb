"""Whatever goes wrong, a file has its old content or all of the new."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from minitransformer.files import (
    CannotWrite,
    check_writable,
    write_atomically,
    write_together,
    writing,
)

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and /dev")


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old.txt").write_bytes(b"yesterday")
    return tmp_path / "old.txt"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("error", [KeyboardInterrupt, FileNotFoundError])
@pytest.mark.parametrize("name", ["old.txt", "new.txt"])
def test_a_block_that_fails_changes_nothing_and_keeps_its_own_error(old, name, error):
    with pytest.raises(error), writing(old.with_name(name)) as write:
        write(b"half")
        raise error
    check_writable(old.with_name(name))
    assert contents(old.parent) == {"old.txt": b"yesterday"}


def test_a_full_disk_is_named_and_changes_nothing(old, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(CannotWrite, match=r"old\.txt: No space left"):
        write_atomically(old, b"today")
    assert contents(old.parent) == {"old.txt": b"yesterday"}


@pytest.mark.parametrize("order", [list, reversed])
def test_files_written_together_all_change_or_none_does(old, order):
    with pytest.raises(CannotWrite):
        write_together(dict.fromkeys(order([old, old.parent / "no" / "folder"]), b"today"))
    assert contents(old.parent) == {"old.txt": b"yesterday"}


def test_a_read_only_file_is_refused(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # root may write any file
    with pytest.raises(CannotWrite, match="read-only"):
        check_writable(old)
    assert contents(old.parent) == {"old.txt": b"yesterday"}


@posix
def test_a_link_stays_a_link_and_a_private_file_stays_private(old):
    link = old.with_name("n" * 250)
    link.symlink_to(old.name)
    old.chmod(0o600)
    write_atomically(link, b"today")
    assert link.is_symlink() and old.read_bytes() == b"today"
    assert old.stat().st_mode & 0o777 == 0o600


@posix
def test_a_pipe_and_a_device_are_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    check_writable(pipe)
    with ThreadPoolExecutor() as pool:
        read = pool.submit(pipe.read_bytes)
        write_atomically(pipe, b"through")
        assert read.result() == b"through" and pipe.is_fifo()
    check_writable(Path(os.devnull))


@posix
def test_stdout_by_name_adds_to_the_file_that_it_is_redirected_to(old):
    code = (
        "from minitransformer.files import Path, write_atomically\n"
        "write_atomically(Path('/dev/stdout'), b', today'); print(', tomorrow')"
    )
    with old.open("ab") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert old.read_bytes() == b"yesterday, today, tomorrow\n"
