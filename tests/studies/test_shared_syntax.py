"""The study's measures against forward hooks, one sentence at a time."""

from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import torch
from gardenpath.models.architectures import writers_of
from gardenpath.studies.shared_syntax import heads, patching, views
from gardenpath.studies.shared_syntax.pairs import (
    REGIONS,
    minimal_pairs,
    own_judgements,
    relabelled,
    text_of,
)

PAIRS = minimal_pairs(6, 2, 0)


def of(name):
    return PAIRS[PAIRS["construction"] == name].head(2)


def hooked(lm, ids, edits=()):
    """Log-probabilities [tokens, vocabulary]; each edit changes a site's [tokens, width] in place."""
    with ExitStack() as hooks:
        for site, edit in edits:

            def hook(module, inputs, output=None, edit=edit):
                value = inputs if output is None else output
                edit((value[0] if isinstance(value, tuple) else value).flatten(0, -2))

            module = lm.network.base_model.get_submodule(site.module)
            add = (
                module.register_forward_pre_hook
                if site.side == "input"
                else module.register_forward_hook
            )
            hooks.enter_context(add(hook))
        return lm.network(torch.tensor([ids])).logits[0].log_softmax(-1)


def plain_odds(lm, pair, site, region, move):
    """CausalGym's odds over both directions, and Kumon and Yanaka's ODDS for the base label."""
    sides = (pair.base, pair.source)
    ids = [lm.vocabulary.encode(text_of(side)).ids for side in sides]
    at = [len(lm.vocabulary.encode(text_of(side[: region + 1])).ids) - 1 for side in sides]
    seen = []
    b, s = (hooked(lm, each, [(site, lambda x: seen.append(x.clone()))])[-1] for each in ids)
    bs, sb = (
        hooked(lm, ids[n], [(site, lambda x, n=n: move(x[at[n]], seen[1 - n][at[1 - n]]))])[-1]
        for n in (0, 1)
    )
    yb, ys = (lm.vocabulary.continuation("So", y)[0] for y in (pair.base_label, pair.source_label))
    both = (b[yb] - b[ys] + bs[ys] - bs[yb] + s[ys] - s[yb] + sb[yb] - sb[ys]) / 2
    return float(b[yb] - s[yb] + sb[yb] - bs[yb]) if pair.family == "NPI" else float(both)


def test_splits_share_no_sentence_and_ood_no_content_word():
    pairs = minimal_pairs(200, 50, 0)
    assert pairs.equals(minimal_pairs(200, 50, 0)) and pairs["construction"].nunique() == 16
    for _, own in pairs.query("family != 'control'").groupby("construction"):
        assert len({*own["base"], *own["source"]}) == 600
        new, seen = (
            [set(text_of(r).split()) for r in own.loc[mask, "base"]]
            for mask in (own["split"] == "OOD", own["split"] != "OOD")
        )
        assert set.union(*new) & set.union(*seen) == set.intersection(*seen)
    assert set(relabelled(pairs)["source_label"]) == {" them", " some"}


@pytest.mark.parametrize("name", ["main question", "yes/no question"])
def test_head_patching_equals_hooks(any_lm, name):
    found = patching.head_maps(any_lm, of(name))[name]
    for row, pair in enumerate(of(name).itertuples()):
        for layer, head in ((0, 1), (2, 3)):

            def move(own, other, head=head):
                own.view(4, -1)[head] = other.view(4, -1)[head]

            expected = plain_odds(any_lm, pair, any_lm.patch_sites[f"heads_{layer}"], 4, move)
            assert found[row, 4 * layer + head] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["main question", "topicalisation", "scope of only"])
def test_region_patching_equals_hooks(any_lm, name):
    found = patching.region_maps(any_lm, of(name)).query("layer == 1")
    attention, mlp = writers_of(any_lm.network.config)[2:4]
    sites = {"attention": attention, "MLP": mlp, "residual": any_lm.sites["resid_1"]}
    assert ("cue" in set(found["region"])) == (name != "topicalisation")
    for row in found.itertuples():
        each = [
            plain_odds(any_lm, p, sites[row.kind], REGIONS.index(row.region), torch.Tensor.copy_)
            for p in of(name).itertuples()
        ]
        assert row.odds == pytest.approx(np.mean(each), abs=1e-4)


def test_sets_of_heads_and_the_whole_stream_equal_hooks(lm):
    pairs = pd.concat([of("know"), of("only")]).iloc[[0, 2, 1, 3]]
    found = patching.head_sets(lm, pairs, {"layer": [(1, head) for head in range(4)]})
    for column, site in (("layer", "heads_1"), ("whole", "resid_2")):
        expected = [
            plain_odds(lm, pair, lm.patch_sites[site], 4, torch.Tensor.copy_)
            for pair in pairs.itertuples()
        ]
        assert list(found[column]) == pytest.approx(expected, abs=1e-4)


def test_patching_a_sentence_with_itself_changes_nothing(lm):
    same = of("know").assign(source=of("know")["base"])
    assert np.abs(patching.head_maps(lm, same)["know"]).max() < 1e-5


def test_a_directions_odds_equal_hooks_and_das_beats_chance(lm):
    own, sites = PAIRS[PAIRS["construction"] == "know"], ["resid_0", "resid_1"]
    directions = patching.fit_directions(lm, own, of("wonder"), sites, 60, 0)
    odds = patching.evaluate(lm, own, sites, directions).groupby("method")["odds"]
    expected = [
        plain_odds(
            lm, next(own.itertuples()), lm.sites[site], 4, lambda x, y, a=a: x.add_((y - x) @ a * a)
        )
        for site, a in zip(sites, directions["probe"], strict=True)
    ]
    assert odds.first()["probe"] == pytest.approx(np.mean(expected), abs=1e-4)
    assert odds.mean()["DAS"] > odds.mean()["random"]


def test_steered_judgements_equal_hooks(any_lm):
    sentences = own_judgements(PAIRS, 1).iloc[[2, 8]]
    found = patching.judgements(any_lm, sentences, {"up": ([(1, 0), (2, 3)], 2.0)})
    edits = [
        (any_lm.patch_sites[f"heads_{n}"], lambda x, h=h: x.view(len(x), 4, -1)[:, h].mul_(2))
        for n, h in ((1, 0), (2, 3))
    ]

    def total(text):
        ids = any_lm.vocabulary.with_start_token().encode(text).ids
        return float(hooked(any_lm, ids, edits)[range(len(ids) - 1), ids[1:]].sum())

    expected = [total(good) - total(bad) for good, bad in sentences[["good", "bad"]].to_numpy()]
    assert list(found["margin"]) == pytest.approx(expected, abs=1e-3)


def test_maps_come_back_whole_from_their_table():
    maps = {"b": np.arange(24.0).reshape(2, 12), "a": -np.arange(36.0).reshape(3, 12)}
    back = heads.as_maps(heads.by_pair(maps))
    assert list(back) == ["b", "a"] and all(np.array_equal(back[n], maps[n]) for n in maps)


def test_correlations_triples_and_the_widget():
    generator = np.random.default_rng(0)
    maps = {name: generator.normal(size=(10, 12)) + np.arange(12) for name in "abc"}
    r = pd.DataFrame({name: own.mean(0) for name, own in maps.items()}).corr()
    assert heads.mean_correlation(maps, ["a"], ["b", "c"])[0] == pytest.approx(r["a"][1:].mean())
    top = heads.top_heads(maps, maps, 6)
    assert top == [(1, 5), (1, 4), (1, 3)]
    assert all(sorted(t) == [(1, 0), (1, 1), (1, 2)] for t in heads.random_triples(top, 6, 3, 0))
    controls, chart = views.compare_heads(heads.as_table(maps, 6)).children
    (_, second, result), before = controls.children, chart.outputs
    second.value = "a"
    assert result.value == "r = 1.00" and chart.outputs != before
