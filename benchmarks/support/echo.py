"""A bare echo on the descriptor that it is given, waiting as the serial transport does."""

import os
import select
import sys


def echo(descriptor: int) -> None:
    while True:
        if select.select((descriptor,), (), (), 0.001)[0]:
            os.write(descriptor, os.read(descriptor, 4096))


if __name__ == "__main__":
    echo(int(sys.argv[1]))
