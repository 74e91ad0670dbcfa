import json
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Mirror(ThreadingHTTPServer):
    """Serves `files`, which are named by their real addresses, on this machine."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.files, self.cut_off, self.sent = {}, set(), []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def add_repository(self, repository, commit, files, kind="models"):
        """As much of the Hugging Face Hub as its client needs to list and download."""
        hub, self.commit = "https://huggingface.co", commit
        tree = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in files.items()]
        about = {"id": repository, "sha": commit, "siblings": [{"rfilename": name} for name in files]}
        for revision in "main", commit:
            self.files[f"{hub}/api/{kind}/{repository}/tree/{revision}"] = json.dumps(tree).encode()
            self.files[f"{hub}/api/{kind}/{repository}/revision/{revision}"] = json.dumps(about).encode()
            folder = f"{hub}/{'datasets/' * (kind == 'datasets')}{repository}/resolve/{revision}"
            self.files |= {f"{folder}/{name}": data for name, data in files.items()}

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.address = f"https:/{self.path.partition('?')[0]}"
        data = self.server.files.get(self.address)
        self.send_response(404 if data is None else 200)
        self.send_header("Content-Length", len(data or b""))
        self.send_header("ETag", sha1(data or b"").hexdigest())
        self.send_header("X-Repo-Commit", getattr(self.server, "commit", ""))
        self.end_headers()
        return data or b""

    def do_GET(self):
        data = self.do_HEAD()
        self.server.sent.append(self.address)
        self.wfile.write(data[: len(data) // 2] if self.address in self.server.cut_off else data)

    def log_message(self, *_):
        pass


@pytest.fixture
def kept(tmp_path, monkeypatch):
    """The download folder."""
    monkeypatch.setenv("UIEBENCH_DOWNLOADS", str(tmp_path / "kept"))
    return tmp_path / "kept"


@pytest.fixture
def mirror(kept, monkeypatch):
    server = Mirror()
    monkeypatch.setenv("UIEBENCH_MIRROR", server.address)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("UIEBENCH_OFFLINE")
    yield server
    server.stop()
