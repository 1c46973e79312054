"""Process 1 of a cluster with HDFS, YARN and a Hive metastore."""

import sys
from pathlib import Path

from . import config
from .daemons import Daemons

NAMENODE = "org.apache.hadoop.hdfs.server.namenode.NameNode"
DATANODE = "org.apache.hadoop.hdfs.server.datanode.DataNode"
RESOURCE_MANAGER = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
NODE_MANAGER = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
METASTORE = "org.apache.hadoop.hive.metastore.HiveMetaStore"


def main(home: Path) -> None:
    if not config.HADOOP_JARS.is_dir():
        sys.exit(f"{config.HADOOP_JARS} is missing. Run `gradle hadoop` first.")
    config.write(home)
    daemons = Daemons(home)

    def start(name: str, *main: str, jars: Path = config.HADOOP_JARS) -> None:
        daemons.start(name, *config.java(home / "conf", jars), f"-Ddaemon.dir={home / name}", *main)

    nodes = [f"nodemanager-{number}" for number in range(config.NODE_MANAGERS)]
    start("resourcemanager", RESOURCE_MANAGER)
    start("namenode", NAMENODE, "-format")
    daemons.wait_for("namenode", "successfully formatted")
    daemons.processes["namenode"].wait()
    start("namenode", NAMENODE)
    start("datanode", DATANODE)
    to_console = "-Dhive.root.logger=console"
    start("metastore", to_console, METASTORE, jars=config.SPARK_HOME / "jars")
    for node in nodes:
        start(node, NODE_MANAGER)

    daemons.wait_for("resourcemanager", "Transitioned to active state")
    daemons.wait_for("namenode", "NameNode RPC up")
    daemons.wait_for("datanode", "successfully registered with NN")
    daemons.wait_for("metastore", "Started the new metaserver")
    for node in nodes:
        daemons.wait_for(node, "Registered with ResourceManager")
    daemons.serve()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
