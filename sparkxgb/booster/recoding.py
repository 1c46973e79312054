"""Changes the codes of a booster's categories, and its trees to match."""

from dataclasses import replace

from sparkxgb.booster.model import Booster, Categories, Tree, code_equal_to


def recoded(booster: Booster, categories: Categories) -> Booster:
    """The same scores under other codes. The trees take a value that they never saw as missing."""
    changed = {f: values for f, values in categories.items() if values != booster.categories[f]}
    if not changed:
        return booster
    moves, unseen = {}, {}
    for feature, values in changed.items():
        codes = {value: code for code, value in enumerate(values) if value is not None}
        old = booster.categories[feature]
        moves[feature] = {at: codes.pop(value) for at, value in enumerate(old) if value in codes}
        unseen[feature] = list(codes.values())
    trees = [_recoded_tree(tree, moves, unseen) for tree in booster.trees]
    return replace(booster, trees=trees, categories={**booster.categories, **changed})


def trained_with(booster: Booster, missing: float) -> Booster:
    """The booster, given the `missing` of its training elsewhere.

    Native XGBoost takes the category whose code equals `missing` as missing, and we never do. So
    the trees are made to treat that category as missing.
    """
    hidden = {
        feature: [None if at == code else value for at, value in enumerate(values)]
        for feature, values in booster.categories.items()
        if (code := code_equal_to(missing, values)) is not None
    }
    return replace(recoded(recoded(booster, hidden), booster.categories), missing=missing)


def _recoded_tree(tree: Tree, moves: dict[int, dict[int, int]], unseen: Categories) -> Tree:
    """A split lists the codes that go right."""
    found: dict[str, list] = {"categories": [], "categories_segments": [], "categories_sizes": []}
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"])
    for node, start, size in spans:
        feature, codes = tree["split_indices"][node], tree["categories"][start : start + size]
        if feature in moves:
            codes = [moves[feature][code] for code in codes if code in moves[feature]]
            if not tree["default_left"][node]:
                codes += unseen[feature]
            # XGBoost refuses an empty list, so such a split gets a code that no value has.
            codes = sorted(codes) or [max([0, *moves[feature].values(), *unseen[feature]]) + 2]
        found["categories_segments"].append(len(found["categories"]))
        found["categories_sizes"].append(len(codes))
        found["categories"] += codes
    return {**tree, **found}
