"""The one download, against a server on loopback."""

import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from fdalab import course, datasets

CONTENT = gzip.compress(b"  age strontium.ratio \n 1.5   0.25\n 2.5   0.75\n")


@pytest.fixture
def served(tmp_path, monkeypatch):
    file = tmp_path / "shells.gz"
    file.write_bytes(CONTENT)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(datasets, "FOSSIL_URL", f"http://127.0.0.1:{server.server_port}/shells.gz")
    monkeypatch.setattr(datasets, "FOSSIL_SHA256", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setenv("FDALAB_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FDALAB_OFFLINE")
    yield file
    server.shutdown()
    server.server_close()


def test_it_downloads_once(served):
    assert datasets.fossil()["age"].tolist() == [1.5, 2.5]
    served.unlink()
    assert datasets.fossil()["strontium.ratio"].tolist() == [0.25, 0.75]


def test_a_changed_file_is_refused(served):
    served.write_bytes(gzip.compress(b"age\n1\n"))
    with pytest.raises(OSError, match="FDALAB_DATA"):
        datasets.fossil()


def test_offline_the_lessons_say_so_and_go_on(served, monkeypatch, capsys):
    monkeypatch.setenv("FDALAB_OFFLINE", "1")
    shells, title = course.fossil_or_simulated()
    assert (len(shells), title) == (106, "Simulated shells")
    assert "SIMULATED" in capsys.readouterr().out
