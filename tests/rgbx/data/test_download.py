import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from rgbx import RgbxError
from rgbx.data.download import Download, download

CONTENT = bytes(range(256)) * 9000
MD5 = hashlib.md5(CONTENT).hexdigest()


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, output):
        output.write(source.read(100 if "cut" in self.path else -1))

    def log_message(self, *_):
        pass


@pytest.fixture
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for name in ("a.mat", "cut.zip"):
        (folder / name).write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_is_fetched_once(url, tmp_path):
    download([Download(f"{url}/elsewhere/a.mat", MD5)], tmp_path / "new", mirror=url)
    download([Download(f"{url}/gone/a.mat", MD5)], tmp_path / "new")
    assert (tmp_path / "new" / "a.mat").read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("name", "md5", "message"),
    [
        ("a.mat", "0" * 32, "does not have the MD5"),
        ("absent", MD5, "404"),
        ("cut.zip", None, "could not be fetched"),
    ],
)
def test_a_failed_download_leaves_nothing(url, tmp_path, name, md5, message):
    with pytest.raises(RgbxError, match=message):
        download([Download(f"{url}/{name}", md5)], tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_users_file_is_never_replaced(url, tmp_path):
    (tmp_path / "a.mat").write_text("mine")
    with pytest.raises(RgbxError, match="Move it away"):
        download([Download(f"{url}/a.mat", MD5)], tmp_path)
    assert (tmp_path / "a.mat").read_text() == "mine"
