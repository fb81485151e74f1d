"""Finds and ends a process with all that it has started."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from typing import Any

import psutil

GRACE_S, POLL_S = 5, 0.05


def apart() -> dict[str, Any]:
    """Popen's arguments for a process that Ctrl-C does not reach, and whose orphans can be found."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


def family(pid: int) -> list[psutil.Process]:
    """A process that was started `apart`, and its living descendants."""
    members: dict[int, psutil.Process] = {}
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        members = {each.pid: each for each in (leader, *leader.children(recursive=True))}
    if sys.platform != "win32":
        # The workers of a crashed engine have lost their parent, but not their session.
        for other in psutil.pids():
            with suppress(OSError, psutil.Error):
                if other not in members and os.getsid(other) == pid:
                    members[other] = psutil.Process(other)
    return [each for each in members.values() if _is_alive(each)]


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def end_family(pid: int) -> None:
    members: list[psutil.Process] = []
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        members = list({*filter(_is_alive, members), *family(pid)})
        for member in members:
            with suppress(psutil.Error):
                stop(member)
        # psutil.wait_procs would wait out an orphan that no init process reaps, as in many containers.
        for _ in range(round(GRACE_S / POLL_S)):
            if not any(map(_is_alive, members)):
                break
            time.sleep(POLL_S)
