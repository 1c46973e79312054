"""What every class with declared Params does with them."""

import inspect
import textwrap
from functools import cache
from typing import Any, NoReturn

from pyspark.ml.param import Param, Params

from sparkxgb.params.option import Keyword, Option, Refused, accessors, snake
from sparkxgb.spelling import did_you_mean


@cache
def keywords(cls: type) -> dict[str, Keyword]:
    """Every spelling that `cls` takes, group by group in the order of declaration."""
    declared = (v for group in cls.__mro__ for v in vars(group).values() if isinstance(v, Keyword))
    return {spelling: keyword for keyword in declared for spelling in keyword.spellings}


def options(cls: type) -> list[Option]:
    return [k for name, k in keywords(cls).items() if isinstance(k, Option) and name == k.name]


class DeclaredParams(Params):
    """Params that live in Python alone, so that an estimator needs no session."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._setDefault(**{option.name: option.default for option in options(type(self))})
        self.setParams(**params)

    def __init_subclass__(cls, documented: bool = False, **kwargs: Any) -> None:
        """`documented` lists the parameters in the class's signature and help()."""
        super().__init_subclass__(**kwargs)
        if not documented:
            return
        declared = options(cls)
        keyword = inspect.Parameter.KEYWORD_ONLY
        cls.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [inspect.Parameter(o.name, keyword, default=o.default) for o in declared]
        )
        entries = [
            f"{', '.join(o.spellings)} : {o.kind.rule}\n{textwrap.indent(o.doc, '    ')}"
            for o in declared
        ]
        heading = f"{inspect.cleandoc(cls.__doc__ or '')}\n\nParameters\n----------"
        cls.__doc__ = "\n".join([heading, *entries])

    def setParams(self, **params: Any) -> Any:
        """Sets parameters under any of their spellings. None unsets one."""
        known = keywords(type(self))
        given: dict[str, str] = {}
        values: dict[str, Any] = {}
        for spelling, value in params.items():
            keyword = known.get(spelling) or self._refuse_unknown(spelling)
            for name, assigned in keyword.assign(value).items():
                if assigned is None:
                    values.setdefault(name, None)
                    continue
                assigned = self.getParam(name).typeConverter(assigned)
                # use_gpu=True beside device="cuda" only says one thing twice.
                if name in given and (known[given[name]] is keyword or values[name] != assigned):
                    raise ValueError(
                        f"{given[name]} and {spelling} are one parameter; pass only one."
                    )
                given[name], values[name] = spelling, assigned
        return self._set(**values)

    set_params = setParams

    def __setattr__(self, name: str, value: Any) -> None:
        """`estimator.max_depth = 4` sets the Param. It would otherwise only hide it."""
        if name in keywords(type(self)) and not isinstance(value, Param):
            self.setParams(**{name: value})
        else:
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name not in _refused_names(type(self))]

    def __repr__(self) -> str:
        given = (f"{snake(param.name)}={value!r}" for param, value in self._paramMap.items())
        return f"{type(self).__name__}({', '.join(given)})"

    def _set(self, **params: Any) -> Any:
        for name, value in params.items():
            param = self.getParam(name)
            if value is None:
                self.clear(param)
            else:
                self._paramMap[param] = param.typeConverter(value)
        return self

    def set(self, param: Param, value: Any) -> None:
        self._set(**{self._resolveParam(param).name: value})

    def clear(self, param: Param) -> None:
        self._paramMap.pop(self._resolveParam(param), None)

    # JavaParams would look for a JVM twin that holds the same Params.
    copy = Params.copy

    @property
    def _to_java(self) -> NoReturn:
        # pyspark saves a validator through the JVM if all its stages have this attribute.
        raise AttributeError("_to_java")

    def _refuse_unknown(self, name: str) -> NoReturn:
        names = [n for n, k in keywords(type(self)).items() if not isinstance(k, Refused)]
        advice = did_you_mean(name, names, "help() lists them all.")
        raise ValueError(f"{type(self).__name__} has no parameter {name!r}. {advice}")


@cache
def _refused_names(cls: type) -> frozenset[str]:
    """Attributes that exist only to say why they cannot be used."""
    refused = [keyword for keyword in keywords(cls).values() if isinstance(keyword, Refused)]
    own = {name for name, value in inspect.getmembers(cls) if inspect.isfunction(value)}
    setters = [name for keyword in refused for name in accessors("set", keyword.spellings)]
    return frozenset(setters) | (frozenset(keyword.name for keyword in refused) - own)
