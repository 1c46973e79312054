"""What a fit's features are called, and which of them are categories."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from sparkxgb.data.features import Features
from sparkxgb.local.rows import check_order, check_width
from sparkxgb.params.views import Inputs
from sparkxgb.spelling import did_you_mean


@dataclass(frozen=True)
class FeatureInfo:
    width: int
    # Either may be empty.
    names: list[str]
    types: list[str]

    @staticmethod
    def of(features: Features, inputs: Inputs, width: int) -> FeatureInfo:
        """Checks the Params and xgb_model against the features. It needs no row."""
        by_feature = {
            "feature_names": inputs.feature_names,
            "feature_types": inputs.feature_types,
            "feature_weights": inputs.feature_weights,
        }
        for param, values in by_feature.items():
            if isinstance(values, list) and len(values) != width:
                raise ValueError(
                    f"{param} has {len(values)} values for {width} features. Give one each."
                )
        if inputs.feature_names and len(set(inputs.feature_names)) < width:
            raise ValueError(f"feature_names must all differ; got {inputs.feature_names}.")
        names, types = inputs.feature_names or features.names, inputs.feature_types or []
        categorical = set(features.categorical)
        if old := inputs.xgb_model:
            check_width(old, "For xgb_model, features_col", width)
            features.check_kinds(old)
            for at in categorical - set(old.categories):
                raise ValueError(f"categorical_cols names {old.name(at)!r}, a number in xgb_model.")
            if moved := features.moved_codes(old):
                raise ValueError(
                    f"The feature {old.name(min(moved))!r} has other codes than xgb_model knows, "
                    "since its indexer was fitted again. Use the first fit's indexer model."
                )
            check_order(names, old.names)
            names, types = names or old.names, types or old.feature_types
            categorical = set(old.categories)
        if inputs.enable_categorical:
            categorical |= features.indexed
        if categorical:
            types = ["c" if at in categorical else t for at, t in enumerate(types or ["q"] * width)]
        return FeatureInfo(width, names if len(names) == width else [], types)

    @property
    def categorical(self) -> list[int]:
        return [at for at, kind in enumerate(self.types) if kind == "c"]

    def name(self, feature: int) -> str:
        return self.names[feature] if self.names else f"f{feature}"

    def index_of(self, feature: str | int, param: str) -> int:
        if isinstance(feature, int):
            if feature >= self.width:
                raise ValueError(f"{param} names feature {feature}; there are {self.width}.")
            return feature
        for key in (feature, feature.lower()):
            if key in self._indices:
                return self._indices[key]
        advice = did_you_mean(feature, self.names, "Name them with feature_names.")
        raise ValueError(f"{param} names {feature!r}, which is not a feature. {advice}")

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {form(self.name(at)): at for form in (str.lower, str) for at in range(self.width)}
