"""What OpenFresco's protocols share.

The end that connects sends one header: how many values it commands and how many it reads of each of `QUANTITIES`,
then the size of a frame. Every later message is one frame of that many doubles. A request starts with its
command, and a reply with its data.
"""

import socket
import struct
import sys
from contextlib import suppress

HEADER = struct.Struct("<11i")
QUANTITIES = ("displacement", "velocity", "acceleration", "force", "time")
USUAL_FRAME_SIZE = 256

SET_TRIAL, COMMIT, GET_MEASUREMENTS, GET_FORCE = 3, 5, 6, 10
GET_INITIAL_STIFFNESS, GET_TANGENT, GET_DAMPING, GET_MASS = 12, 13, 14, 15
END = 99


def acknowledge_at_once(link: socket.socket) -> None:
    """Call before every read. The other end holds a frame back until its last is acknowledged, 40 ms otherwise."""
    if sys.platform in ("linux", "win32"):
        # Wine lacks it, and is only slower for that.
        with suppress(OSError):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
