import hashlib
import multiprocessing
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from embedlab import UserError
from embedlab.datasets import download
from embedlab.datasets.download import Remote, has_digest
from embedlab.datasets.pyg import PygDataset

CONTENT = b"published" * 1000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/silent":
            time.sleep(1)
        if self.path in ("/silent", "/closed"):
            return
        body = {"/page": b"<html>Sign in</html>", "/empty": b""}.get(self.path, CONTENT)
        self.send_response(503 if self.path == "/error" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:4500] if self.path == "/half" else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.delenv("EMBEDLAB_OFFLINE")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.3)
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)

    def start(path, tls=False):
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http{'s' * tls}://127.0.0.1:{server.server_port}/{path}"
        return Remote("set/file", url, has_digest(hashlib.sha256(CONTENT).hexdigest()))

    yield start
    server.shutdown()
    server.server_close()


def test_downloads_once_and_notices_later_damage(serve, monkeypatch):
    remote = serve("file")
    assert remote.fetch().read_bytes() == CONTENT
    monkeypatch.setenv("EMBEDLAB_OFFLINE", "1")
    remote.fetch().write_bytes(b"edited")
    with pytest.raises(UserError, match="damaged"):
        remote.fetch()


def test_two_processes_can_download_one_file_at_once(serve, monkeypatch):
    remote, fetch, context = serve("file"), Remote._download, multiprocessing.get_context("fork")
    both_are_writing = context.Barrier(2, timeout=30)
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 30)
    monkeypatch.setattr(Remote, "_download", lambda *a: (fetch(*a), both_are_writing.wait()))
    other = context.Process(target=remote.fetch)
    other.start()
    path = remote.fetch()
    other.join()
    assert other.exitcode == 0 and path.read_bytes() == CONTENT
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("fault", ["error", "page", "half", "empty", "closed", "silent"])
def test_a_bad_download_leaves_nothing(fault, serve, tmp_path):
    with pytest.raises(UserError, match="Could not download"):
        serve(fault).fetch()
    assert not list((tmp_path / "data/set").iterdir())


def test_certificates_are_checked_for_pygs_downloads_too(serve):
    from torch_geometric.data import InMemoryDataset, download_url

    remote = serve("file", tls=True)

    class Theirs(InMemoryDataset):
        raw_file_names = "file"

        def download(self):
            download_url(remote.url, self.raw_dir)

    for load in (remote.fetch, PygDataset(Theirs, {}, False).load):
        with pytest.raises(UserError, match="CERTIFICATE_VERIFY_FAILED"):
            load()


def test_offline_says_which_file_to_put_where(train, tmp_path):
    with pytest.raises(UserError, match=f"https://.*save it as {tmp_path}/data/cora/ind.cora.y"):
        train("dataset=cora")
