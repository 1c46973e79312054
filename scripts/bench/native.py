"""Native XGBoost's way to do a case, and the quality of any contender's model."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import xgboost

from scripts.bench import data
from scripts.bench.cases import Case
from scripts.bench.contenders import SINGLE_ROWS, Timed


class Native:
    """Python xgboost on all cores, with the rows already in memory."""

    def __init__(self, case: Case, seed: int, scale: float) -> None:
        self.case, (self.x, self.others) = case, data.arrays(case.table, seed, scale)
        self.rows = np.arange(len(self.others) - data.HELD_OUT)

    def matrix(self, rows: Any) -> xgboost.DMatrix:
        params, others = self.case.params, self.others.iloc[rows]
        columns = {"label": params.get("label_col", "label"), "qid": params.get("qid_col")}
        for field in ("base_margin", "label_lower_bound", "label_upper_bound"):
            columns[field] = params.get(f"{field}_col")
        fields = {field: others[column].to_numpy() for field, column in columns.items() if column}
        return xgboost.DMatrix(
            self.x[rows], feature_weights=params.get("feature_weights"), **fields
        )

    def train(self, rows: Any, **more: Any) -> xgboost.Booster:
        given = self.case.params
        params = {
            k: given[k] for k in ("objective", "quantile_alpha", "colsample_bynode") if k in given
        }
        if self.case.kind == "Ranker":
            params["objective"] = "rank:ndcg"
        elif self.case.kind == "Classifier":
            multi = given.get("label_col") == "grade"
            params.update(
                {"objective": "multi:softprob", "num_class": 5}
                if multi
                else {"objective": "binary:logistic"}
            )
        if "early_stopping_rounds" in given:
            held = self.others.held.to_numpy()[rows]
            more.update(
                evals=[(self.matrix(rows[held]), "v")],
                early_stopping_rounds=given["early_stopping_rounds"],
            )
            rows = rows[~held]
        return xgboost.train(
            params, self.matrix(rows), given.get("n_estimators", 100), verbose_eval=False, **more
        )

    def fit(self, **more: Any) -> Timed:
        return lambda: self.train(self.rows, **more).copy

    fit_assembled = fit

    def warm_start(self) -> Timed:
        return self.fit(xgb_model=self.train(self.rows))

    def transform(self) -> Timed:
        booster, x = self.train(self.rows[:50_000]), self.x[self.rows]
        if "pred_contrib_col" in self.case.params:
            return lambda: booster.predict(xgboost.DMatrix(x), pred_contribs=True)
        return lambda: booster.inplace_predict(x)

    def local_rows(self) -> Timed:
        booster, rows = self.train(self.rows[:50_000]), self.x[:SINGLE_ROWS, None]
        return lambda: [booster.inplace_predict(row) for row in rows]

    local_array = transform

    def local_frame(self) -> Timed:
        booster = self.train(self.rows[:50_000])
        frame = pd.DataFrame(self.x[self.rows], columns=data.names(self.case.table), copy=True)
        return lambda: booster.inplace_predict(frame, validate_features=False)

    def quality(self, booster: xgboost.Booster) -> str:
        """The objective's default metric on rows that no contender has seen."""
        best = (
            booster.attr("best_iteration") if "early_stopping_rounds" in self.case.params else None
        )
        booster = booster[: int(best) + 1] if best else booster
        booster.feature_names = None
        name, value = (
            booster.eval(self.matrix(np.arange(len(self.rows), len(self.others))))
            .split("eval-")[-1]
            .split(":")
        )
        return f"{name} {float(value):.4f}"
