"""The cluster's settings, and the files that hold them.

Ports can be fixed because each cluster has a network namespace of its own.
"""

import shlex
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

import pyspark

SPARK_HOME = Path(pyspark.__file__).parent
REPOSITORY = Path(__file__).resolve().parents[2]
HADOOP_JARS = REPOSITORY / "build" / "hadoop"
NODE_MANAGERS = 2

# These JVMs live for seconds and share a few cores, so they do best with little JIT and GC work.
LIGHT_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]

# Each daemon's JVM gets its own ${daemon.dir}, so the NodeManagers can share one file.
SITES: dict[str, dict[str, object]] = {
    "core": {"fs.defaultFS": "hdfs://localhost:8020", "hadoop.tmp.dir": "${daemon.dir}"},
    "hdfs": {"dfs.replication": 1},
    "yarn": {
        "yarn.resourcemanager.hostname": "localhost",
        "yarn.resourcemanager.am.max-attempts": 1,
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
        "yarn.nodemanager.address": "localhost:0",
        "yarn.nodemanager.localizer.address": "localhost:0",
        "yarn.nodemanager.webapp.address": "localhost:0",
        "yarn.nodemanager.log-dirs": "${daemon.dir}/containers",
        # Room for an application master and one executor, which puts two executors on two nodes.
        "yarn.nodemanager.resource.memory-mb": 3072,
        "yarn.nodemanager.vmem-check-enabled": "false",
        # A developer's disk is often fuller than the 90% at which a node would take itself out.
        "yarn.nodemanager.disk-health-checker.enable": "false",
    },
    "hive": {
        "hive.metastore.uris": "thrift://localhost:9083",
        "hive.metastore.warehouse.dir": "/warehouse",
        "hive.metastore.schema.verification": "false",
        "datanucleus.schema.autoCreateAll": "true",
        # Asynchronous logging needs a jar that pyspark does not ship.
        "hive.async.log.enabled": "false",
    },
}

SCHEDULER = {
    "yarn.scheduler.capacity.root.queues": "default",
    "yarn.scheduler.capacity.root.default.capacity": 100,
    "yarn.scheduler.capacity.maximum-am-resource-percent": 1,
}

SPARK_DEFAULTS = {
    # The nodes share this disk, which spares every job an upload of Spark's own jars.
    "spark.yarn.jars": f"local:{SPARK_HOME}/jars/*",
    "spark.executor.memory": "1500m",
    "spark.driver.memory": "640m",
    "spark.driver.extraJavaOptions": " ".join(LIGHT_JVM),
    "spark.executor.extraJavaOptions": " ".join(LIGHT_JVM),
    "spark.yarn.am.extraJavaOptions": " ".join(LIGHT_JVM),
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.warehouse.dir": "hdfs:///warehouse",
    "spark.ui.enabled": "false",
}

LOG4J = {
    "log4j.rootLogger": "INFO, console",
    "log4j.appender.console": "org.apache.log4j.ConsoleAppender",
    "log4j.appender.console.target": "System.err",
    "log4j.appender.console.layout": "org.apache.log4j.TTCCLayout",
}


def java(conf: Path, jars: Path = HADOOP_JARS) -> list[str]:
    """The command line of a Hadoop or Hive program, up to its main class."""
    # The ResourceManager's web framework defines classes by reflection.
    opens = "--add-opens=java.base/java.lang=ALL-UNNAMED"
    return ["java", "-Xmx512m", *LIGHT_JVM, opens, "-cp", f"{conf}:{jars}/*"]


def write(home: Path) -> None:
    """Create conf/, which Hadoop, Hive and Spark all read, and bin/hadoop for `hadoop fs`."""
    conf, hadoop = home / "conf", home / "bin" / "hadoop"
    # HDFS will not start without these on its classpath, and its Maven jars leave them out.
    for webapp in ("hdfs", "datanode", "static"):
        (conf / "webapps" / webapp).mkdir(parents=True)
    for name, settings in SITES.items():
        _write_xml(conf / f"{name}-site.xml", settings)
    _write_xml(conf / "capacity-scheduler.xml", SCHEDULER)
    write_properties(conf / "spark-defaults.conf", SPARK_DEFAULTS)
    write_properties(conf / "log4j.properties", LOG4J)

    hadoop.parent.mkdir()
    shell = shlex.join([*java(conf), "org.apache.hadoop.fs.FsShell"])
    hadoop.write_text(f'#!/bin/sh\n[ "$1" = fs ] && shift\nexec {shell} "$@"\n')
    hadoop.chmod(0o755)


def _write_xml(path: Path, settings: Mapping[str, object]) -> None:
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path)


def write_properties(path: Path, settings: Mapping[str, object]) -> None:
    path.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
