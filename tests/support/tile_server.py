"""A server on loopback that misbehaves on request."""

import socket
import ssl
import struct
import threading
import time
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


class Server(ThreadingHTTPServer):
    """`faults[name]` lists what the next requests for that file meet.

    `headers` go with every file. `tls` is a file with a certificate and its key.
    """

    request_queue_size = 64

    def __init__(self, folder, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.faults, self.delay = folder, defaultdict(list), 0.0
        self.requests = []  # name, query, headers, time
        self.headers, self.statuses = {}, []
        self.address = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        pass  # a client that hangs up

    def special(self, path, query, headers):
        """A subclass's own answer, as a status and a body, or None to send the file."""

    def times(self, name):
        return [time for asked, _, _, time in self.requests if asked == name]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, parts = self.server, urlsplit(self.path)
        path = server.folder / unquote(parts.path).lstrip("/")
        server.requests.append((path.name, parts.query, dict(self.headers), time.monotonic()))
        fault = server.faults[path.name].pop(0) if server.faults[path.name] else None
        time.sleep(fault if isinstance(fault, float) else server.delay)
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return self.connection.close()
        if str(fault).startswith(("http:", "https:", "file:", "/")):
            return self._answer(302, b"", Location=fault)
        if isinstance(fault, tuple):
            return self._answer(fault[0], b"", **fault[1])
        if isinstance(fault, int):
            return self._answer(fault, b"")
        if special := server.special(parts.path, dict(parse_qsl(parts.query)), self.headers):
            return self._answer(*special, **server.headers)
        if (tag := server.headers.get("ETag")) and self.headers["If-None-Match"] == tag:
            return self._answer(304, b"", **server.headers)
        if not path.is_file():
            return self._answer(404, b"")
        data = path.read_bytes()
        stated = {"Content-Length": 1 << 40 if fault == "huge" else len(data)} | server.headers
        self._answer(200, data[: len(data) // 2] if fault == "cut" else data, **stated)

    def _answer(self, status, data, **headers):
        self.server.statuses.append(status)
        with suppress(OSError):
            self.send_response(status)
            for name, value in ({"Content-Length": len(data)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass
