"""Process 1 of a Spark standalone cluster on three hosts, which are network namespaces.

    worker-0  10.77.0.2 --- 10.77.0.1  master and driver  10.77.1.1 --- 10.77.1.2  worker-1

Veth pairs join them to each other and to nothing else. The driver's host routes between workers.
"""

import subprocess
import sys
from pathlib import Path

from . import config
from .daemons import Daemons

DRIVER = "10.77.0.1"
WORKERS = {f"worker-{number}": f"10.77.{number}" for number in range(2)}
# Executors find the driver by this name too, as by a Kubernetes service.
SERVICE = "driver-service"
MASTER = f"spark://{DRIVER}:7077"
SPARK_CLASS = str(config.SPARK_HOME / "bin" / "spark-class")


def main(home: Path) -> None:
    hosts = home / "conf" / "hosts"
    hosts.parent.mkdir()
    hosts.write_text(f"127.0.0.1 localhost\n{DRIVER} {SERVICE}\n")
    jvm = " ".join([*config.LIGHT_JVM, f"-Djdk.net.hosts.file={hosts}"])
    defaults = {
        "spark.master": MASTER,
        "spark.driver.host": DRIVER,
        "spark.driver.extraJavaOptions": jvm,
        "spark.executor.extraJavaOptions": jvm,
        "spark.ui.enabled": "false",
    }
    config.write_properties(home / "conf" / "spark-defaults.conf", defaults)
    daemons = Daemons(home)
    spark = ["env", f"SPARK_HOME={config.SPARK_HOME}", f"SPARK_DAEMON_JAVA_OPTS={jvm}"]
    Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    hosts_of = {name: _add_host(name, network) for name, network in WORKERS.items()}
    master = [SPARK_CLASS, "org.apache.spark.deploy.master.Master", "--host", DRIVER]
    daemons.start("master", *spark, f"SPARK_LOCAL_IP={DRIVER}", *master)
    daemons.wait_for("master", "New state: ALIVE")
    for name, network in WORKERS.items():
        worker = [SPARK_CLASS, "org.apache.spark.deploy.worker.Worker", MASTER]
        size = ["--cores", "1", "--memory", "1g", "--work-dir", str(home / name)]
        daemons.start(name, *hosts_of[name], *spark, f"SPARK_LOCAL_IP={network}.2", *worker, *size)
    for name in WORKERS:
        daemons.wait_for(name, "Successfully registered with master")
    daemons.serve()


def _add_host(name: str, network: str) -> list[str]:
    """Gives the command that enters it. The driver's end of its link has the host's name."""
    holding = ["unshare", "--net", "sh", "-c", "echo made && exec sleep infinity"]
    holder = subprocess.Popen(holding, stdout=subprocess.PIPE)
    assert holder.stdout and holder.stdout.readline()
    enter = ["nsenter", "--net", f"--target={holder.pid}"]
    for prefix, command in [
        ([], f"link add {name} type veth peer name eth0 netns {holder.pid}"),
        ([], f"address add {network}.1/24 dev {name}"),
        ([], f"link set {name} up"),
        (enter, f"address add {network}.2/24 dev eth0"),
        (enter, "link set eth0 up"),
        (enter, "link set lo up"),
        (enter, f"route add 10.77.0.0/23 via {network}.1"),
    ]:
        subprocess.run([*prefix, "ip", *command.split()], check=True)
    return enter


if __name__ == "__main__":
    main(Path(sys.argv[1]))
