"""A TCP relay between a browser and a page server, which breaks connections on demand."""

import socket
import threading
from contextlib import suppress

BAD_GATEWAY = b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n"
TRUNCATED = b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\nConnection: close\r\n\r\n<p>half"


class Relay:
    def __init__(self):
        self.target = None  # a port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = []
        self.restore()
        threading.Thread(target=self._accept, daemon=True).start()

    def restore(self):
        """New connections work. One that has lost bytes stays dead, and is not closed."""
        self._refusing = False
        self._dropping = ()
        self._failures = {}

    def cut(self, *, briefly=False):
        self._refusing = not briefly
        self._dropping = ()
        while self._sockets:
            _close(self._sockets.pop())

    def drop(self, *directions):
        """Silently: "up" is towards the server, "down" towards the browser."""
        self._dropping = directions

    def fail(self, path, answer):
        """Requests for `path` get `answer` and are closed. With None, they get nothing."""
        self._failures[f"{path} HTTP/1.1".encode()] = answer

    def close(self):
        self.cut()
        _close(self._listener)

    def _accept(self):
        with suppress(OSError):
            while True:
                browser, _ = self._listener.accept()
                if self._refusing:
                    _close(browser)
                    continue
                server = socket.create_connection(("127.0.0.1", self.target))
                for end in (browser, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._sockets.append(end)
                for arguments in ((browser, server, "up"), (server, browser, "down")):
                    threading.Thread(target=self._copy, args=arguments, daemon=True).start()

    def _copy(self, source, destination, direction):
        with suppress(OSError):
            while data := source.recv(65536):
                answers = [answer for request, answer in dict(self._failures).items() if request in data]
                if direction in self._dropping or answers == [None]:
                    return
                if answers:
                    source.sendall(answers[0])
                    _close(source)
                    break
                destination.sendall(data)
        if direction not in self._dropping:
            _close(destination)


def _close(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
