"""Process 1 of the cluster's namespaces: starts the daemons, then lives until stdin closes.

When it exits, the kernel kills every daemon and container, so there is no code to stop them.
"""

import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from . import config

START_TIMEOUT_SECONDS = 180
NAMENODE = "org.apache.hadoop.hdfs.server.namenode.NameNode"
DATANODE = "org.apache.hadoop.hdfs.server.datanode.DataNode"
RESOURCE_MANAGER = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
NODE_MANAGER = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
METASTORE = "org.apache.hadoop.hive.metastore.HiveMetaStore"


class Daemons:
    """The cluster's JVMs, each with a folder of its own that holds its data and its log."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.deadline = time.monotonic() + START_TIMEOUT_SECONDS

    def start(self, name: str, *main: str, jars: Path = config.HADOOP_JARS) -> None:
        """Run a JVM in the background; `main` is the end of its command line."""
        folder = self.home / name
        folder.mkdir(exist_ok=True)
        command = [*config.java(self.home / "conf", jars), f"-Ddaemon.dir={folder}", *main]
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


def main(home: Path) -> None:
    socket.sethostname("localhost")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    daemons = Daemons(home)
    nodes = [f"nodemanager-{number}" for number in range(config.NODE_MANAGERS)]
    daemons.start("resourcemanager", RESOURCE_MANAGER)
    daemons.start("namenode", NAMENODE, "-format")
    daemons.wait_for("namenode", "successfully formatted")
    daemons.processes["namenode"].wait()
    daemons.start("namenode", NAMENODE)
    daemons.start("datanode", DATANODE)
    to_console = "-Dhive.root.logger=console"
    daemons.start("metastore", to_console, METASTORE, jars=config.SPARK_HOME / "jars")
    for node in nodes:
        daemons.start(node, NODE_MANAGER)

    daemons.wait_for("resourcemanager", "Transitioned to active state")
    daemons.wait_for("namenode", "NameNode RPC up")
    daemons.wait_for("datanode", "successfully registered with NN")
    daemons.wait_for("metastore", "Started the new metaserver")
    for node in nodes:
        daemons.wait_for(node, "Registered with ResourceManager")

    # Orphaned containers fall to process 1, and YARN takes an unreaped one for running.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    print("ready", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
