"""pyspark's writer and reader hooks. They take its Python route, never the jar's own format."""

from __future__ import annotations

from typing import Any

from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import SparkSession

from sparkxgb._jvm.files import Path
from sparkxgb.resolver import active_session
from sparkxgb.resolver.driver import refuse_connect
from sparkxgb.storage import contents, folder


def path_in(spark: SparkSession | None, location: Any) -> Path:
    spark = spark or active_session()
    refuse_connect(spark)
    return Path(spark, str(location))


class Persistent(MLReadable, MLWritable):
    """A subclass says what it saves beside its Params, and how it is built from that."""

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader:
        return _Reader(cls)

    def _saved(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """More metadata, and further files by folder name."""
        raise NotImplementedError

    @classmethod
    def _restored(cls, source: Path, metadata: dict[str, Any]) -> Any:
        raise NotImplementedError

    @classmethod
    def _from_peer(cls, source: Path, metadata: dict[str, Any]) -> Any:
        """An instance for another library's folder of the same kind, or None."""
        return None


class _Writer(MLWriter):
    def __init__(self, instance: Any) -> None:
        super().__init__()
        self.instance = instance

    def save(self, path: str) -> None:
        # MLWriter.save would delete the old folder before it writes the new.
        self.saveImpl(path)

    def saveImpl(self, path: str) -> None:
        target = path_in(self._sparkSession, path)
        extra, files = self.instance._saved()
        metadata = folder.metadata_of(self.instance, target.spark, **extra)
        folder.save(target, {**files, "metadata": metadata}, self.shouldOverwrite)


class _Reader(MLReader):
    def __init__(self, cls: type[Any]) -> None:
        super().__init__()
        self.cls = cls

    def load(self, path: str) -> Any:
        source = path_in(self._sparkSession, path)
        metadata = contents.read_metadata(source)
        if adopted := self.cls._from_peer(source, metadata):
            return adopted
        saved = metadata["class"]
        if saved != f"{self.cls.__module__}.{self.cls.__name__}":
            name = saved.rpartition(".")[2]
            ours = "sparkxgbFormat" in metadata or saved.startswith(("pyspark.", "org.apache."))
            right = f"{name}.load" if ours else "sparkxgb.load"
            raise TypeError(
                f"{source} holds a {saved}, not a {self.cls.__name__}. Load it with {right}(path)."
            )
        instance = self.cls._restored(source, metadata)
        instance._resetUid(metadata["uid"])
        try:
            instance._setDefault(
                **{instance.getParam(n).name: v for n, v in metadata["defaultParamMap"].items()}
            )
            instance._set(**metadata["paramMap"])
        except (AttributeError, TypeError, ValueError) as error:
            raise contents.damaged(source, error) from error
        return instance
