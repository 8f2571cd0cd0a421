"""Stands between the harness and the Docker engine, so that a test can take the engine away and leave it running."""

import select
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, path, engine_path):
        self.address = f"unix://{path}"
        self._engine_path = engine_path
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(path))
        self._listener.listen()
        self._peers = {}
        self._hung, self._ended = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def hang(self):
        """Keeps every connection open, and passes nothing more."""
        self._hung.set()

    def close(self):
        self._hung.set()
        self._ended.set()
        self._thread.join()

    def _serve(self):
        while not self._hung.is_set():
            for ready in select.select([self._listener, *self._peers], [], [], 0.02)[0]:
                if ready is self._listener:
                    self._accept()
                elif ready in self._peers:
                    self._forward(ready)
        self._ended.wait()
        for each in (self._listener, *self._peers):
            each.close()

    def _accept(self):
        client, engine = self._listener.accept()[0], socket.socket(socket.AF_UNIX)
        engine.connect(self._engine_path)
        self._peers |= {client: engine, engine: client}

    def _forward(self, source):
        with suppress(ConnectionError):
            if data := source.recv(65536):
                self._peers[source].sendall(data)
                return
        for each in (self._peers[source], source):
            del self._peers[each]
            each.close()
