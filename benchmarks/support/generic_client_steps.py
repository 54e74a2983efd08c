"""Times OpenSeesPy's genericClient against the least server that will answer it, in another process."""

import json
import socket
import struct
import subprocess
import sys
from time import perf_counter

STIFFNESS = 2.8
_SET_TRIAL, _GET_FORCE, _END = 3, 10, 99
_GET_STIFFNESS, _GET_OTHER_MATRIX = (12, 13), (14, 15)


def time_steps(steps: int) -> list[float]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        command = [sys.executable, __file__, str(listener.getsockname()[1]), str(steps)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as client:
            try:
                with listener.accept()[0] as connection:
                    _serve(connection)
                return json.loads(client.communicate(timeout=60)[0])
            finally:
                client.kill()


def _serve(connection: socket.socket) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    size = 8 * struct.unpack("<11i", connection.recv(44, socket.MSG_WAITALL))[-1]
    padding, displacement = bytes(size - 8), 0.0
    while True:
        # Without this, the client's unanswered frames stall every step for 40 ms.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        request, value = struct.unpack_from("<2d", connection.recv(size, socket.MSG_WAITALL))
        if request == _SET_TRIAL:
            displacement = value
        elif request == _GET_FORCE:
            connection.sendall(struct.pack("<d", STIFFNESS * displacement) + padding)
        elif request in _GET_STIFFNESS + _GET_OTHER_MATRIX:
            connection.sendall(struct.pack("<d", STIFFNESS * (request in _GET_STIFFNESS)) + padding)
        elif request == _END:
            return


def _analyse(port: int, steps: int) -> list[float]:
    import openseespy.opensees as ops

    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(1, 0.0, "-mass", 0.04)
    ops.element("genericClient", 1, "-node", 1, "-dof", 1, "-server", port, "127.0.0.1")
    ops.timeSeries("Trig", 1, 0.0, steps / 1024 + 1, 0.5)
    ops.pattern("UniformExcitation", 1, 1, "-accel", 1)
    ops.constraints("Plain")
    ops.numberer("Plain")
    ops.system("FullGeneral")
    ops.algorithm("Linear")
    ops.integrator("KRAlphaExplicit", 0.5)
    ops.analysis("Transient")
    times = []
    for _ in range(steps):
        start = perf_counter()
        failed = ops.analyze(1, 1 / 1024)
        times.append(perf_counter() - start)
        assert not failed
    ops.wipe()
    return times


if __name__ == "__main__":
    print(json.dumps(_analyse(int(sys.argv[1]), int(sys.argv[2]))))
