"""Runs a Python command in a fork of a server that has imported TensorFlow, which saves each process five seconds.

`python warm.py SOCKET ARGUMENTS` stands for `python ARGUMENTS`. It lends the fork its streams, folder, environment and
link to mpirun, and ends as the fork does. The fork is killed if it is.
"""

import contextlib
import json
import os
import runpy
import select
import signal
import socket
import sys
import threading
from pathlib import Path


def ask(address, *arguments):
    server = socket.socket(socket.AF_UNIX)
    server.connect(address)
    to_mpirun = [int(os.environ["PMI_FD"])] if "PMI_FD" in os.environ else []
    socket.send_fds(server, [b"\n"], [0, 1, 2, *to_mpirun])
    server.sendall(json.dumps([arguments, str(Path.cwd()), dict(os.environ)]).encode() + b"\n")
    status = int(server.makefile().readline())
    if status < 0:
        os.kill(os.getpid(), -status)
    sys.exit(status)


def serve():
    """The listening socket is the first argument. The server ends when its standard input does."""
    from baselines_repro.commands.console import import_tensorflow, prepare_libraries

    prepare_libraries()
    import_tensorflow()
    import gymnasium  # noqa: F401
    import numba  # noqa: F401
    import numpy as np

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=int(sys.argv[1])) as listener:
        while True:
            if sys.stdin in select.select([listener, sys.stdin], [], [])[0]:
                return
            client = listener.accept()[0]
            if not os.fork():
                break
            client.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if fork := os.fork():
        _report_end(fork, client)
    np.random.seed()
    _run(_take_over(client))


def _report_end(fork, client):
    def kill_with_client():
        watcher = select.poll()
        watcher.register(client, select.POLLHUP)
        watcher.poll()
        with contextlib.suppress(ProcessLookupError):  # mpirun may end both at once.
            os.kill(fork, signal.SIGKILL)

    threading.Thread(target=kill_with_client, daemon=True).start()
    try:
        client.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1]))
    finally:
        os._exit(0)


def _take_over(client):
    with client, client.makefile() as request:
        descriptors = socket.recv_fds(client, 1, 4)[1]
        arguments, folder, environment = json.loads(request.readline())
    for number, descriptor in enumerate(descriptors[:3]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    if "PMI_FD" in environment:
        os.environ["PMI_FD"] = str(descriptors[3])
    return arguments


def _run(arguments):
    sys.path.insert(0, str(Path.cwd()))
    match arguments:
        case ["-m", module, *rest]:
            sys.argv[1:] = rest
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", code, *rest]:
            sys.argv[:] = "-c", *rest
            exec(code, vars(sys.modules["__main__"]))
        case [script, *_]:
            sys.argv[:], sys.path[0] = arguments, str(Path(script).resolve().parent)
            runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    ask(*sys.argv[1:])
