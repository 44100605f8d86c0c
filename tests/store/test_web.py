"""Stores on a web server of the test's own, on the loopback interface."""

import functools
import http.server
import re
import shutil
import threading
from pathlib import Path

import pytest
from known_runs import assert_true_prefix, write_run

import evotrace
from evotrace.errors import StoreError


class Listing(http.server.SimpleHTTPRequestHandler):
    """Python's own server: it lists folders, and sends only whole files."""

    def log_message(self, *_):
        pass


class Static(Listing):
    """It sends parts of files, and lists no folder."""

    missing = 404

    def do_GET(self):
        if not (file := Path(self.translate_path(self.path))).is_file():
            return self.send_error(self.missing)
        body = file.read_bytes()
        if span := re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            body = body[int(span[1]) : int(span[2]) + 1]
        self.send_response(206 if span else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return self.wfile.write(body)


class Bucket(Static):
    missing = 403


class Signed(Static):
    def do_GET(self):
        return super().do_GET() if self.path.endswith("?key=a/b") else self.send_error(401)

    def do_HEAD(self):
        self.send_error(405)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for generations in (1, 2, 3):
        write_run(folder / "s.zarr", generations)
    shutil.rmtree(folder / "s.zarr/1")
    shutil.copy(shutil.make_archive(folder / "s", "zip", folder, "s.zarr"), folder / "download")
    return folder


@pytest.mark.parametrize("handler", [Listing, Static, Bucket, Signed])
def test_a_store_opens_from_a_web_host(site, handler, tmp_path):
    serve = functools.partial(handler, directory=site)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), serve) as server:
        server.handle_error = lambda *_: None  # the client hangs up once it has what it needs
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        base = f"http://127.0.0.1:{server.server_port}"
        urls = [f"{base}/s.zarr", f"{base}/s.zarr/", f"{base}/s.zip", f"{base}/download"]
        urls += [f"simplecache::{base}/s.zip", f"simplecache::{base}/s.zarr"]
        for query in ["?key=a/b"] + [""] * (handler is not Signed):
            for url in urls:
                runs = evotrace.open_runs(url + query)
                assert [(run.number, len(run)) for run in runs] == [(0, 50), (2, 150)], url
                assert_true_prefix(runs[-1])
            assert evotrace.open_run(f"{base}/s.zarr/2{query}").number == 2
            for typo in ("t.zarr", "t.zip"):
                with pytest.raises(StoreError, match=typo):
                    evotrace.open_run(f"{base}/{typo}{query}")
        server.shutdown()
