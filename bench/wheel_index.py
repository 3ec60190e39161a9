"""A package index on loopback that answers as the public ones do: with hashes, metadata files and ranges."""

import contextlib
import hashlib
import http.server
import threading
import urllib.parse
import zipfile
from pathlib import Path


def sha256_of(path: Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def metadata_of(wheel: Path) -> bytes:
    with zipfile.ZipFile(wheel) as archive:
        names = (name for name in archive.namelist() if name.count("/") == 1 and name.endswith("-info/METADATA"))
        return archive.read(next(names))


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "WheelIndex"

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_GET(self) -> None:
        path = urllib.parse.unquote(self.path)
        with contextlib.suppress(ConnectionError):
            if path in self.server.wheels:
                self.send_wheel(self.server.wheels[path])
            else:
                self.send_text(self.server.texts.get(path, b""))

    do_HEAD = do_GET

    def start(self, status: int, length: int, headers: dict[str, str]) -> bool:
        """Returns whether a body is to follow."""
        self.send_response(status)
        for name, value in {"Content-Length": str(length), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        return self.command == "GET"

    def send_text(self, text: bytes) -> None:
        if self.start(200 if text else 404, len(text), {"Content-Type": "text/html"}):
            self.wfile.write(text)

    def send_wheel(self, wheel: Path) -> None:
        size = wheel.stat().st_size
        first, last = self.headers.get("Range", "0-").removeprefix("bytes=").split("-")
        begin, end = int(first), min(int(last or size) + 1, size)
        part = {"Content-Range": f"bytes {begin}-{end - 1}/{size}"} if "Range" in self.headers else {}
        if self.start(206 if part else 200, end - begin, {"Accept-Ranges": "bytes", **part}):
            with open(wheel, "rb") as file:
                self.connection.sendfile(file, begin, end - begin)


class WheelIndex(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, wheels: list[Path]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.wheels = {f"/files/{wheel.name}": wheel for wheel in wheels}
        self.hashes = {wheel.name: sha256_of(wheel) for wheel in wheels}
        self.texts: dict[str, bytes] = {}
        for path, wheel in self.wheels.items():
            metadata = self.texts[f"{path}.metadata"] = metadata_of(wheel)
            link = f'href="{urllib.parse.quote(path)}#sha256={self.hashes[wheel.name]}"'
            link += f' data-core-metadata="sha256={hashlib.sha256(metadata).hexdigest()}"'
            package = wheel.name.split("-")[0].lower().replace("_", "-")
            self.texts[f"/simple/{package}/"] = f"<a {link}>{wheel.name}</a>".encode()
        threading.Thread(target=self.serve_forever, daemon=True).start()
