"""Answers GET requests from this machine's own browsers, and nothing else."""

import hashlib
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import TYPE_CHECKING, Any

from ...substructures.errors import InputError
from ..store import Folder

if TYPE_CHECKING:
    from .view import LiveView

_OWN_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class PageServer(ThreadingTCPServer):
    daemon_threads = True
    # On Windows this option would let two programs share the port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, folder: str | Path, port: int = 0) -> None:
        self._title = Folder(folder).about["name"]
        try:
            super().__init__(("127.0.0.1", port), _Request)
        except OSError as error:
            raise InputError(f"port {port} cannot be used ({error.strerror}); name another") from None
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self._folder, self._making = Path(folder), threading.Lock()
        self._view: LiveView | None = None

    def content(self, path: str) -> str | None:
        if path == "/":
            return _shell(self._title)
        if path not in ("/now", "/campaign"):
            return None
        with self._making:
            from .view import LiveView

            self._view = self._view or LiveView(self._folder)
        return self._view.now() if path == "/now" else self._view.campaign()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser may leave at any moment."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


def _shell(title: str) -> str:
    from ..report.page import render_page

    return render_page(
        title, [], kind="loading", script=Path(__file__).with_name("live.js").read_text("utf-8")
    )


class _Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def do_GET(self) -> None:
        assert isinstance(self.server, PageServer)
        # Another site's name can be made to point here. Any port will do, for the sake of SSH tunnels.
        if self.headers.get("Host", "").partition(":")[0].lower() not in _OWN_NAMES:
            return self._reply(HTTPStatus.FORBIDDEN, "Open this page as 127.0.0.1 or localhost.")
        try:
            content = self.server.content(self.path.partition("?")[0])
        except InputError, OSError:
            return self._reply(HTTPStatus.SERVICE_UNAVAILABLE, "The campaign's folder cannot be read.")
        if content is None:
            return self._reply(HTTPStatus.NOT_FOUND, "There is no such page.")
        tag = f'"{hashlib.sha256(content.encode(errors="replace")).hexdigest()[:16]}"'
        if self.headers.get("If-None-Match") == tag:
            return self._reply(HTTPStatus.NOT_MODIFIED, "", ETag=tag)
        self._reply(HTTPStatus.OK, content, ETag=tag)

    def _reply(self, status: HTTPStatus, content: str, **headers: str) -> None:
        body = content.encode(errors="replace")
        self.send_response(status)
        for name, value in (_HEADERS | headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal belongs to the test."""
