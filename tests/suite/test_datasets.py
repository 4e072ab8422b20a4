import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from refbench.suite import datasets

CHECKSUM = hashlib.sha256(b"numbers").hexdigest()


@pytest.fixture
def address(tmp_path, monkeypatch):
    """A local server that holds `good` and `bad`, and an empty cache."""
    (tmp_path / "good").write_bytes(b"numbers")
    (tmp_path / "bad").write_bytes(b"numb")
    monkeypatch.delenv("REFBENCH_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("REFBENCH_CACHE", str(tmp_path / "cache"))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_file_is_downloaded_once(address, tmp_path):
    assert datasets.fetch("set", "good", CHECKSUM, address) == b"numbers"
    (tmp_path / "good").unlink()
    assert datasets.fetch("set", "good", CHECKSUM, address) == b"numbers"


@pytest.mark.parametrize(("checksum", "afresh"), [(CHECKSUM, False), (None, True)])
def test_a_damaged_download_is_fetched_again(checksum, afresh, address, tmp_path):
    datasets.fetch("set", "good", checksum, address)
    (tmp_path / "cache" / "set" / "good").write_bytes(b"numb")
    assert datasets.fetch("set", "good", checksum, address, afresh) == b"numbers"


@pytest.mark.parametrize("name", ["bad", "absent"])
def test_a_failed_download_says_what_to_do(name, address):
    with pytest.raises(datasets.MissingData, match="set REFBENCH_DATA"):
        datasets.fetch("set", name, CHECKSUM, address)


def test_a_damaged_local_file_is_refused_and_left_alone(address, tmp_path, monkeypatch):
    monkeypatch.setenv("REFBENCH_DATA", str(tmp_path))
    with pytest.raises(datasets.MissingData, match="wrong checksum"):
        datasets.fetch(".", "bad", CHECKSUM, address)
    assert (tmp_path / "bad").read_bytes() == b"numb"


def test_mnist_is_whole(data_folder):
    data_folder("mnist")
    data = datasets.mnist()
    assert (data.x.shape, data.test_x.shape) == ((60000, 28, 28, 1), (10000, 28, 28, 1))
    assert data.y[:5].tolist() == [5, 0, 4, 1, 9]
    assert np.mean(data.x, dtype=np.float64) == pytest.approx(0.1307, abs=1e-4)
