"""A slow and unreliable line to a port of this machine."""

import socket
import threading
import time
from contextlib import suppress
from queue import SimpleQueue


class Proxy:
    """Delays each direction by `delay` seconds. With `nagle` it sends as a broker without TCP_NODELAY does."""

    def __init__(self, port, delay=0.0, nagle=False):
        self.delay, self.connections, self._target, self._nagle = delay, 0, port, nagle
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.05)
        self.port = self._listener.getsockname()[1]
        self._sockets, self._threads, self._open = [], [], True

    def __enter__(self):
        self._start(self._accept)
        return self

    def __exit__(self, *_):
        self._open = False
        self._threads[0].join()
        self.cut()
        for thread in self._threads:
            thread.join()
        for each in (self._listener, *self._sockets):
            each.close()

    def cut(self):
        """Break every connection, losing what is under way."""
        for each in list(self._sockets):
            _hang_up(each)

    def _start(self, work, *arguments):
        self._threads.append(thread := threading.Thread(target=work, args=arguments, daemon=True))
        thread.start()

    def _accept(self):
        while self._open:
            with suppress(OSError):
                self._sockets.append(near := self._listener.accept()[0])
                self._sockets.append(far := socket.create_connection(("127.0.0.1", self._target)))
                self.connections += 1
                for source, sink in ((near, far), (far, near)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, not self._nagle)
                    self._start(self._read, source, under_way := SimpleQueue())
                    self._start(self._write, sink, under_way)

    def _read(self, source, under_way):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                under_way.put((time.monotonic() + self.delay, data))
        under_way.put(None)

    def _write(self, sink, under_way):
        with suppress(OSError):
            for due, data in iter(under_way.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                sink.sendall(data)
        _hang_up(sink)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
