"""A loopback HTTP server whose answers a test can script. It also serves as a proxy for its own files."""

import contextlib
import http.server
import ssl
import threading
import time
import urllib.parse
from collections import namedtuple

from .hosts import finish

Request = namedtuple("Request", "target range time method")


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.server.requests.append(Request(self.path, None, time.monotonic(), self.command))
        self.answer(403)

    def do_GET(self):
        self.server.requests.append(Request(self.path, self.headers["Range"], time.monotonic(), self.command))
        path = urllib.parse.unquote(urllib.parse.urlsplit(self.path).path)
        self.data = self.server.files.get(path)
        script = self.server.scripts.get(path)
        with contextlib.suppress(OSError):
            (script.pop(0) if script else Handler.serve)(self)

    do_HEAD = do_GET

    def answer(self, status, body=b"", length=True, **headers):
        self.send_response(status)
        if length:
            self.send_header("Content-Length", len(body) if length is True else length)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def serve(self):
        if self.data is None:
            return self.answer(404, b"<html>Not Found</html>")
        if "Range" not in self.headers:
            return self.answer(200, self.data, **{"Content_Type": "text/html"} if self.path.endswith("/") else {})
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        part = self.data[int(first) : int(last or len(self.data)) + 1]
        if not part:
            return self.answer(416)
        self.answer(206, part, Content_Range=f"bytes {first}-{int(first) + len(part) - 1}/{len(self.data)}")

    def cut_off(self):
        self.answer(200, self.data[: len(self.data) // 2], length=len(self.data))

    def stall(self):
        self.cut_off()
        self.server.stalling.set()
        self.server.release.wait(30)
        self.wfile.write(self.data[len(self.data) // 2 :])


class Server(http.server.ThreadingHTTPServer):
    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.scripts, self.requests = {}, {}, []
        self.stalling, self.release = threading.Event(), threading.Event()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        pass

    def add(self, path, data):
        self.files[path] = data
        return self.url + urllib.parse.quote(path)

    def __exit__(self, *_):
        self.release.set()
        self.shutdown()
        self.server_close()


def secure_server(pc):
    """An HTTPS server for one test, with a certificate of its own making in its `certificate`."""
    pem, certificate = pc.folder / "server.pem", pc.folder / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    finish(["openssl", *request.split(), "-keyout", pem, "-out", certificate], check=True)
    pem.write_bytes(pem.read_bytes() + certificate.read_bytes())
    server = pc.cleanup.enter_context(Server(pem))
    server.certificate = certificate
    return server
