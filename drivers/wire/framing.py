"""Frames: a message and its CRC-32, escaped and delimited as in SLIP (RFC 1055)."""

from zlib import crc32

LONGEST_MESSAGE = 512

_END, _ESCAPE = b"\xc0", b"\xdb"
_ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb\xdc", b"\xdb\xdd"
_RESIDUE = 0x2144DF1C  # the CRC-32 of any message followed by its own
_LONGEST_FRAME = 2 * (LONGEST_MESSAGE + 4)


def encode(message: bytes) -> bytes:
    checked = message + crc32(message).to_bytes(4, "little")
    # The leading END cuts off whatever noise came before.
    return b"\xc0%b\xc0" % checked.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END)


class Decoder:
    """Finds the intact messages in a stream, however it is cut into pieces."""

    def __init__(self) -> None:
        self._unfinished = b""
        self._rejected = b""

    def feed(self, data: bytes) -> list[bytes]:
        frames = (self._unfinished + data).split(_END)
        self._unfinished = frames.pop()[-_LONGEST_FRAME - 1 :]
        messages = []
        for frame in frames:
            if frame:
                checked = frame.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE)
                if crc32(checked) == _RESIDUE and 4 < len(checked) <= LONGEST_MESSAGE + 4:
                    messages.append(checked[:-4])
                else:
                    self._rejected = frame[-_LONGEST_FRAME:]
        return messages

    def take_noise(self) -> bytes:
        """The latest bytes that made no message, such as a board's start-up banner."""
        noise, self._rejected = self._unfinished or self._rejected, b""
        return noise
