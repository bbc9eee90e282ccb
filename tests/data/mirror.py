"""Archives laid out like WMT14's, and a loopback server that stands in for the real hosts.

    with serving(monkeypatch, tmp_path) as mirror:
        mirror.publish("wmt14", wmt14_archives("de", train, val, test))

Downloads then go to the mirror, in this process and in those that it starts.
"""

import gzip
import hashlib
import io
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def tar_of(members, compressed=True):
    """An archive of {name: bytes}."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return gzip.compress(archive.getvalue(), 1, mtime=0) if compressed else archive.getvalue()


def lines_of(pairs, side):
    return "".join(f"{pair[side]}\n" for pair in pairs).encode()


def sgml_of(pairs, side):
    kind = ("srcset", "refset")[side]
    segments = "".join(f'<seg id="{i}">{pair[side]}</seg>\n' for i, pair in enumerate(pairs, 1))
    return f'<{kind} setid="newstest2014">\n<doc docid="a">\n{segments}</doc>\n</{kind}>\n'.encode()


def wmt14_archives(xx, train, val, test):
    """{file name: bytes} for en-`xx`, from lists of (English, other) pairs.

    The training pairs are spread over the archives in order. The names are spelled out here and
    not imported, so that a slip in the package's own table fails a test.
    """
    layouts = {
        "training-parallel-europarl-v7.tgz": f"training/europarl-v7.{xx}-en.{{}}",
        "training-parallel-commoncrawl.tgz": f"commoncrawl.{xx}-en.{{}}",
        "training-parallel-nc-v9.tgz": f"training/news-commentary-v9.{xx}-en.{{}}",
    }
    if xx == "fr":
        layouts["training-parallel-un.tgz"] = "un/undoc.2000.fr-en.{}"
        layouts["training-giga-fren.tar"] = "giga-fren.release2.fixed.{}.gz"
    archives = {}
    for index, (name, member) in enumerate(layouts.items()):
        part = train[index * len(train) // len(layouts) : (index + 1) * len(train) // len(layouts)]
        members = {member.format(xx): lines_of(part, 1), member.format("en"): lines_of(part, 0)}
        if member.endswith(".gz"):
            members = {name: gzip.compress(text, 1, mtime=0) for name, text in members.items()}
        # Real archives hold other languages, and macOS's shadows of the wanted files.
        extras = {member.format("cs"): b"\xff\xfe\n", f"._{member.format('en')}": b"\x00\x05\xff"}
        archives[name] = tar_of(extras | members, compressed=name.endswith(".tgz"))
    archives["dev.tgz"] = tar_of(
        {"dev/newstest2013.en": lines_of(val, 0), f"dev/newstest2013.{xx}": lines_of(val, 1)}
    )
    archives["test-full.tgz"] = tar_of(
        {
            f"test-full/newstest2014-{xx}en-src.en.sgm": sgml_of(test, 0),
            f"test-full/newstest2014-{xx}en-ref.{xx}.sgm": sgml_of(test, 1),
        }
    )
    return archives


class Mirror(ThreadingHTTPServer):
    """`faults` maps a file's name to "cut", "stall", "html", "busy" or "labelled-gzip"."""

    def __init__(self, checksums):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.checksums = checksums
        self.files = {}
        self.faults = {}
        self.requested = []
        self.serves_ranges = True
        self.bytes_sent = 0
        self.closing = threading.Event()

    def publish(self, corpus, files, *, with_checksums=True):
        """Serve {name: bytes}. Without checksums of their own, they must match the pinned ones."""
        self.files |= {f"/{corpus}/{name}": content for name, content in files.items()}
        rows = [
            f"{hashlib.sha256(body).hexdigest()}  {path}\n" for path, body in self.files.items()
        ]
        self.checksums.write_text("".join(rows) if with_checksums else "", encoding="utf-8")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.requested.append(name)
        if self.path not in self.server.files:
            self.send_error(404)
            return
        fault = self.server.faults.get(name)
        body = b"<html>Please sign in</html>" if fault == "html" else self.server.files[self.path]
        asked = self.headers["Range"] if self.server.serves_ranges else None
        start = int(asked.removeprefix("bytes=").rstrip("-")) if asked else 0
        if fault == "busy" or start >= len(body):
            self.send_error(503 if fault == "busy" else 416)
            return
        self.send_response(206 if asked else 200)
        if asked:
            self.send_header("Content-Range", f"bytes {start}-{len(body) - 1}/{len(body)}")
        body = body[start:]
        self.send_header("Content-Length", str(len(body)))
        if fault == "labelled-gzip":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        sent = body[: (len(body) + 1) // 2] if fault in ("cut", "stall") else body
        self.server.bytes_sent += len(sent)
        self.wfile.write(sent)
        if fault == "stall":
            self.server.closing.wait(10)

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch, folder):
    """Run a mirror and point the package at it. Its checksums are kept in `folder`."""
    with Mirror(folder / "SHA256SUMS") as mirror:
        mirror.checksums.touch()
        monkeypatch.setenv("MINITRANSFORMER_MIRROR", mirror.url)
        monkeypatch.setenv("MINITRANSFORMER_CHECKSUMS", str(mirror.checksums))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("MINITRANSFORMER_DATA", raising=False)
        thread = threading.Thread(target=mirror.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield mirror
        finally:
            mirror.closing.set()
            mirror.shutdown()
            thread.join()
