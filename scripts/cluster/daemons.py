"""What process 1 of a cluster's namespaces does: start daemons, then live until stdin closes.

When it exits, the kernel kills every daemon and container, so there is no code to stop them.
"""

import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

START_TIMEOUT_SECONDS = 180


class Daemons:
    """The cluster's JVMs, each with a folder of its own that holds its data and its log."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.deadline = time.monotonic() + START_TIMEOUT_SECONDS
        socket.sethostname("localhost")
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    def start(self, name: str, *command: str) -> None:
        """Run a daemon in the background."""
        folder = self.home / name
        folder.mkdir(exist_ok=True)
        with open(folder / "log", "a") as log:
            self.processes[name] = subprocess.Popen(
                command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def wait_for(self, name: str, message: str) -> None:
        """Block until a daemon has logged a message."""
        log = self.home / name / "log"
        while True:
            alive = self.processes[name].poll() is None
            if message in log.read_text():
                return
            if not alive or time.monotonic() > self.deadline:
                sys.exit(f"The {name} did not start. {log} ends:\n{log.read_text()[-3000:]}")
            time.sleep(0.2)

    def serve(self) -> None:
        # Orphaned containers fall to process 1, and YARN takes an unreaped one for running.
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        print("ready", flush=True)
        sys.stdin.read()
