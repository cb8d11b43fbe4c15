"""The child of one rank of ddlb-run. It answers each line of JSON on a socket with another."""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import json
import os
import select
import signal
import socket
import sys
import time
import traceback
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ddlb_session import Session

LIFELINE, SOCKET, MEMORY = 0, 3, 4
SECONDS_AWAKE = 0.001
SWEEPS_FOR_SURVIVORS = 10

Message = dict[str, Any]


def marked_processes() -> list[int]:
    """The others that have this worker's mark in their environment."""
    mark = f"DDLB_WORKER={os.environ['DDLB_WORKER']}".encode()
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{name}/environ", "rb") as file:
            if mark in file.read().split(b"\0") and int(name) != os.getpid():
                found.append(int(name))
    return found


def end_with_the_parent() -> None:
    """A second process waits for the lifeline to close, and then kills all that this one began."""
    group = os.getpgrp()
    if os.fork() == 0:
        os.setsid()
        os.closerange(1, os.sysconf("SC_OPEN_MAX"))
        os.read(LIFELINE, 1)
        victims = [-group]
        for _ in range(SWEEPS_FOR_SURVIVORS):
            for victim in victims:
                with contextlib.suppress(OSError):
                    os.kill(victim, signal.SIGKILL)
            if not (victims := marked_processes()):
                break
        os._exit(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), LIFELINE)
    os.set_inheritable(SOCKET, False)
    os.set_inheritable(MEMORY, False)


def describe_failure(error: BaseException, is_opening: bool) -> Message:
    text = "".join(traceback.format_exception_only(type(error), error)).strip()[:1000]
    if isinstance(error, NotImplementedError):
        return {
            "unsupported": str(error).split("\n")[0][:300] or "its adapter does not implement it"
        }
    if is_opening and isinstance(error, ImportError):
        advice = "install that, or name another interpreter with --python"
        return {"raised": f"{sys.executable} says: {error}; {advice}", "is_plain": True}
    if type(error).__name__ == "Missing":
        return {"raised": str(error), "is_plain": True}
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not is_own(f.filename)]
    places = [f"{os.path.basename(f.filename)}:{f.lineno}" for f in frames[:1] + frames[1:][-2:]]
    return {"raised": " ".join(text.split()) + (f" (at {' > '.join(places)})" if places else "")}


def is_own(path: str) -> bool:
    return path.startswith(("<frozen", os.path.dirname(__file__)))


def stay_awake(line: socket.socket) -> None:
    """The next iteration comes soon, and would start on a cold core if this slept meanwhile."""
    end = time.monotonic() + SECONDS_AWAKE
    while not select.select([line], [], [], 0)[0] and time.monotonic() < end:
        os.sched_yield()


def main() -> None:
    end_with_the_parent()
    faulthandler.register(signal.SIGUSR2, all_threads=False)
    line = socket.socket(fileno=SOCKET)

    def send(message: Message) -> None:
        line.sendall(json.dumps(message).encode(errors="replace") + b"\n")

    session: Session | None = None
    for text in line.makefile("rb"):
        request = json.loads(text)
        try:
            if session is None:
                module = importlib.import_module("ddlb_session")  # NumPy may be missing too
                session = module.Session(MEMORY, lambda: send({"still_working": True}))
            answer = getattr(session, request.pop("do"))(**request)
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            answer = describe_failure(error, not (session and session.is_open))
        send(answer)
        stay_awake(line)
    os._exit(0)  # since a framework's own exit may wait for its peers


if __name__ == "__main__":
    main()
