"""Asks the live page's server what a browser asks, until its input closes. Prints how many updates it saw."""

import sys
import threading
from http.client import HTTPConnection
from itertools import cycle
from urllib.parse import urlsplit


def main() -> None:
    server, ended, running = HTTPConnection(urlsplit(sys.argv[1]).netloc), threading.Event(), set()

    def fetch(path: str) -> bytes:
        server.request("GET", path)
        return server.getresponse().read()

    threading.Thread(target=lambda: (sys.stdin.read(), ended.set())).start()
    fetch("/campaign")
    print("ready", flush=True)
    for paths in cycle([["/now", "/campaign"], ["/now"], ["/now"]]):
        running |= {page for page in map(fetch, paths) if b">running<" in page}
        if ended.wait(0.7):
            break
    print(len(running))


if __name__ == "__main__":
    main()
