import gardenpath as gp
import pandas as pd
import plain
import pytest
import tiny
import torch
from gardenpath.circuits.carriers import learn_direction
from gardenpath.circuits.patching import State
from gardenpath.models.prompts import encode


def plain_margin(lm, saes, base, source, plan):
    def edit_for(site):
        theirs = plain.activation(lm, source, site)

        def edit(x):
            x, sae = x.clone(), saes[site]
            now, wanted = sae.encode(x), sae.encode(theirs)
            for row in plan[plan["site"] == site].itertuples():
                here, there = (
                    [n for n, role in enumerate(p.roles) if role == row.role]
                    for p in (base, source)
                )
                for a, b in zip(here[::-1], there[::-1], strict=False):
                    x[a] += (wanted[b] - now[a])[row.feature] * sae.w_dec[row.feature]
            return x

        return edit

    return float(plain.margin(lm, base, {site: edit_for(site) for site in set(plan["site"])}))


@pytest.mark.parametrize("roles", [["noun"], ["verb", "noun"]])
def test_it_matches_plain_hooks(any_lm, items, roles):
    saes, items = tiny.random_dictionaries(any_lm), items[3:]
    places = [any_lm.sites, roles, range(0, 48, 3)]
    plan = pd.MultiIndex.from_product(places, names=["site", "role", "feature"]).to_frame(False)
    plan = plan[plan["site"].isin(["embed", "attn_0", "mlp_1", "resid_1"])]
    found = gp.interchange(any_lm, saes, items, {"none": plan[:0], "some": plan})
    versions = (encode(any_lm.vocabulary, gp.version(items, name)) for name in ("gp", "post"))
    for (first, second), row in zip(
        zip(*versions, strict=True), found.query("features == 'some'").itertuples(), strict=True
    ):
        a, b = (float(plain.margin(any_lm, prompt)) for prompt in (first, second))
        there = a - plain_margin(any_lm, saes, first, second, plan)
        back = plain_margin(any_lm, saes, second, first, plan) - b
        assert (row.gap, row.moved) == pytest.approx((a - b, (there + back) / 2), abs=1e-3)
    assert found.query("features == 'none'")["moved"].abs().max() < 1e-5


def test_every_feature_and_the_error_give_the_sources_state(lm, items):
    saes, items = tiny.random_dictionaries(lm), items[:4]
    every = pd.DataFrame({"role": "noun", "feature": range(-1, 48)})
    for site in ("resid_1", "resid_2"):
        plans = {
            "all": every.assign(site=site),
            "state": State(site, "noun"),
            "no error": every[1:].assign(site=site),
        }
        wide = gp.interchange(lm, saes, items, plans).pivot(
            index=["condition", "item", "gap"], columns="features", values="moved"
        )
        assert list(wide["all"]) == pytest.approx(list(wide["state"]), abs=1e-4)
        assert list(wide["no error"]) != pytest.approx(list(wide["state"]), abs=1e-2)
    # The last layer's state decides the output alone.
    assert list(wide["all"]) == pytest.approx(list(wide.reset_index()["gap"]), abs=1e-4)


def test_states_need_no_dictionaries(lm, items):
    plans = {"state": State("resid_1", "noun"), "heads": [State("head_1_2", "noun")]}
    found, patched = gp.interchange(lm, None, items, plans), gp.patch(lm, items, plans)
    assert list(found["moved"]) == pytest.approx(list(patched["moved"])) and found["moved"].all()
    features = pd.DataFrame({"site": ["resid_1"], "role": ["noun"], "feature": [3]})
    with pytest.raises(gp.InputError, match="needs dictionaries"):
        gp.interchange(lm, None, items, {"features": features})


def test_slips_are_refused(lm, items):
    saes = tiny.random_dictionaries(lm)
    plan = pd.DataFrame({"site": ["resid_1"], "role": ["noun"], "feature": [3]})
    for faulty, message in (({"role": "nuon"}, "no role"), ({"feature": 48}, "0 to 47")):
        with pytest.raises(gp.InputError, match=message):
            gp.interchange(lm, saes, items, {0: plan.assign(**faulty)})
    with pytest.raises(gp.InputError, match="same order"):
        gp.interchange(lm, saes, items, {0: plan}, items[::-1])


def test_das_closes_more_of_the_gaps_as_it_learns(lm):
    saes, items = tiny.random_dictionaries(lm), gp.load_stimuli()[:4]
    learned = {n: learn_direction(lm, items, State("resid_1", "noun"), n) for n in (0, 80)}
    table = gp.interchange(lm, saes, items, learned).eval("left = (gap - moved) ** 2")
    before, after = table.groupby("features")["left"].mean()
    assert after < 0.8 * before
    assert float(torch.tensor(learned[80].direction).norm()) == pytest.approx(1, abs=1e-5)
