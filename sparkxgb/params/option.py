"""One declaration gives a Param, its other spellings, its getters and setters and its checks."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from pyspark.ml.param import Param, Params

from sparkxgb.params.kinds import Kind


def snake(name: str) -> str:
    return re.sub("(?<=[a-z])([A-Z])", r"_\1", name).lower()


def camel(name: str) -> str:
    return re.sub("_([a-z])", lambda match: match[1].upper(), name)


def accessors(verb: str, spellings: list[str]) -> list[str]:
    """`lambda_` gives setLambda and set_lambda."""
    bare = dict.fromkeys(snake(name).rstrip("_") for name in spellings)
    return [form(f"{verb}_{name}") for name in bare for form in (camel, str)]


class Keyword:
    """A name that the constructor, setParams and a setter take."""

    annotation = "Any"

    def __init__(self, doc: str, also: tuple[str, ...] = ()) -> None:
        self.doc, self.also = doc, also

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        names = (name, *self.also)
        self.spellings = list(dict.fromkeys(f(n) for n in names for f in (str, snake, camel)))
        self._add_methods(owner, "set", lambda params, value: params.setParams(**{name: value}))

    def assign(self, value: Any) -> dict[str, Any]:
        """The Params, by name, that this keyword sets."""
        raise NotImplementedError

    def _add_methods(self, owner: type, verb: str, method: Callable[..., Any]) -> None:
        method.__name__ = method.__qualname__ = accessors(verb, [self.name])[0]
        method.__doc__ = f"{verb.capitalize()}s {self.name}. {self.doc}"
        for name in accessors(verb, self.spellings):
            setattr(owner, name, method)


class Option(Keyword, Param):
    """A pyspark Param. None means unset."""

    def __init__(
        self,
        kind: Kind,
        doc: str,
        *,
        default: Any = None,
        native_default: Any = None,
        also: tuple[str, ...] = (),
        needs: Mapping[str, tuple[str, ...]] | None = None,
        since: tuple[int, ...] = (),
    ) -> None:
        """`needs` lists the objectives or boosters that read it; `since` is the first jar to."""
        Param.__init__(self, Params._dummy(), "", doc, self._convert)
        Keyword.__init__(self, doc, also)
        self.kind, self.default, self.native_default = kind, default, native_default
        self.annotation, self.needs, self.since = kind.annotation, needs or {}, since

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, name)
        self.group = owner
        self._add_methods(owner, "get", lambda params: self._get(params))
        for spelling in self.spellings[1:]:
            # A plain alias would appear twice in `params`.
            setattr(owner, spelling, property(lambda params: getattr(params, name), doc=self.doc))

    def __reduce__(self) -> tuple[Any, ...]:
        # pyspark copies a Param for each owner, and a pickle cannot hold a Kind's closures.
        return _owned_copy, (self.group, self.name, self.parent)

    def __copy__(self) -> Option:
        copy = object.__new__(Option)
        copy.__dict__.update(self.__dict__)
        return copy

    def assign(self, value: Any) -> dict[str, Any]:
        return {self.name: value}

    def _get(self, params: Params) -> Any:
        value = params.getOrDefault(self.name)
        return self.native_default if value is None else value

    def _convert(self, value: Any) -> Any:
        if value is None:
            return self.default
        try:
            return self.kind.convert(value)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            if self.kind.explains_itself and kind is ValueError:
                raise
            raise kind(f"{self.name} must be {self.kind.rule}; got {value!r}.") from None


def _owned_copy(group: type, name: str, parent: str) -> Option:
    option = getattr(group, name).__copy__()
    option.parent = parent
    return option


class Translated(Keyword):
    """A peer's keyword that says in other terms what our Params say."""

    def __init__(self, doc: str, names: tuple[str, ...], translate: Callable[..., Any]) -> None:
        """`translate` gives a value for each of the Params `names`; None unsets one."""
        super().__init__(doc)
        self.names, self.translate = names, translate

    def assign(self, value: Any) -> dict[str, Any]:
        unset = [None] * len(self.names)
        return dict(zip(self.names, unset if value is None else self.translate(value)))


class Refused(Keyword):
    """A peer's keyword that cannot apply here, save at the values that say what happens anyway."""

    def __init__(self, advice: str, *accepted: Any, also: tuple[str, ...] = ()) -> None:
        super().__init__(advice, also)
        self.accepted = accepted

    def assign(self, value: Any) -> dict[str, Any]:
        if value is None or any(
            isinstance(value, (int, float, str)) and value == a for a in self.accepted
        ):
            return {}
        given = f"{self.name}={value!r}" if self.accepted else f"'{self.name}'"
        raise ValueError(f"Unsupported param {given}. {self.doc}")
