import gardenpath as gp
import numpy as np
import pandas as pd
import plain
import pytest
import tiny
import torch
from gardenpath.circuits import patching
from gardenpath.circuits.patching import State
from gardenpath.models.prompts import encode

PAIRS = pd.DataFrame(
    [
        (1, "The dog near the old gate", "was", "were", "The dogs near the old gate"),
        (2, "The very tired hunter saw", "him", "them", "The hunters saw"),
        (3, "Some give the farmer", "was galloping", "were", "Any give the farmer"),
    ],
    columns=["item", "prefix", "good", "bad", "counterfactual"],
)


@pytest.fixture(scope="module")
def pairs():
    return gp.load_stimuli(PAIRS)


def versions(lm, items):
    return zip(*(encode(lm.vocabulary, gp.version(items, v)) for v in ("gp", "post")), strict=True)


def plain_margin(lm, base, source, states):
    def edit_for(site):
        theirs = plain.activation(lm, source, site)

        def edit(x):
            x = x.clone()
            for state in states:
                kind, *numbers = state.site.split("_")
                columns = slice(None)
                if kind in ("head", "neuron"):
                    size = x.shape[1] // 4 if kind == "head" else 1
                    columns = slice(int(numbers[1]) * size, (int(numbers[1]) + 1) * size)
                here, there = (
                    np.flatnonzero(np.array(p.roles) == state.role) for p in (base, source)
                )
                for a, b in zip(here[::-1], there[::-1], strict=False):
                    if whole_site(state) == site:
                        change = (theirs[b] - x[a])[columns]
                        if state.direction:
                            d = x.new_tensor(state.direction)
                            change = (change @ d) * d / (d @ d)
                        x[a, columns] += change
            return x

        return edit

    return float(plain.margin(lm, base, {s: edit_for(s) for s in map(whole_site, states)}))


def whole_site(state):
    kind, *numbers = state.site.split("_")
    return f"{kind}s_{numbers[0]}" if len(numbers) == 2 else state.site


def assert_as_with_hooks(lm, items, plans):
    found = gp.patch(lm, items, dict(enumerate(plans)))
    expected = []
    for first, second in versions(lm, items):
        a, b = (float(plain.margin(lm, prompt)) for prompt in (first, second))
        for plan in plans:
            there, back = (
                plain_margin(lm, first, second, plan),
                plain_margin(lm, second, first, plan),
            )
            expected.append((a - b, a - there, back - b, (a - there + back - b) / 2))
    columns = ["gap", "moved_first", "moved_second", "moved"]
    np.testing.assert_allclose(found[columns], expected, atol=3e-4)
    assert (found.groupby("plan")["moved"].std() > 1e-4).all()


def test_every_kind_of_site_matches_plain_hooks(any_lm, pairs):
    plans = [
        [State("attn_0", "changed"), State("mlp_2", "last"), State("resid_2", "changed")],
        [State("head_1_3", "last"), State("head_1_0", "last"), State("neuron_1_7", "changed")],
        [State("embed", "changed", tuple(range(16))), State("head_2_1", "last")],
    ]
    assert_as_with_hooks(any_lm, pairs[1:], plans)


def test_sets_match_plain_hooks_wherever_their_parts_fall(lm, items):
    generator = np.random.default_rng(0)
    sites = [*lm.sites, "head_0_1", "head_2_2", "neuron_0_3", "neuron_2_30"]
    roles = ["pre_verb", "verb", "determiner", "modifier", "noun"]
    plans = [
        [State(str(generator.choice(sites)), str(generator.choice(roles))) for _ in range(3)]
        + [State(str(site), "noun")]
        for site in generator.choice(sites[4:], 8)
    ]
    assert_as_with_hooks(lm, items[2:], plans)


@pytest.mark.parametrize(
    ("kind", "window"),
    [("mistral", "sliding_window"), ("gemma3_text", "sliding_window"), ("gpt_neo", "window_size")],
)
def test_attention_keeps_to_its_window(tmp_path, pairs, kind, window):
    lm = gp.load_model(tiny.save_model(tmp_path, kind, **{window: 4}))
    assert_as_with_hooks(lm, pairs[1:], [[State("resid_0", "changed"), State("mlp_1", "last")]])


def test_a_copy_of_the_first_difference_is_run_from_the_source(lm):
    rows = [
        (1, "So him saw the old gate", "was galloping", "were", "So them saw the old gate"),
        (2, "So him dog saw any", "him", "them", "So them give saw some"),
        (3, "So saw him", "ever", "often", "So saw them"),
    ]
    pairs = gp.load_stimuli(pd.DataFrame(rows, columns=PAIRS.columns))
    cells = [("embed", "changed"), ("resid_0", "changed"), ("resid_1", "changed_2")]
    assert_as_with_hooks(lm, pairs, [[State(*cell)] for cell in cells])
    ((group, _),) = gp.Patcher(lm, pairs).groups(np.arange(3))
    swapped = [group._becomes_source(patching.copies_of(lm, State(*cell))) for cell in cells]
    assert [int(each.sum()) for each in swapped] == [6, 6, 0]


def test_corrected_word_boundaries(tiny_folder, pairs):
    lm = gp.load_model(tiny_folder, word_boundary="corrected")
    first, second = (gp.score(lm, gp.version(pairs, name))["m"] for name in ("gp", "post"))
    found = gp.patch(lm, pairs[:1], "embed", "changed")
    assert found["gap"][0] == pytest.approx((first - second)[0], abs=1e-4)


def test_heads_and_neurons_add_up_to_their_layers_output(any_lm, pairs):
    units = {kind: patching.expand(any_lm, f"{kind}_1") for kind in ("head", "neuron")}
    plans = {kind: [State(site, "last") for site in sites] for kind, sites in units.items()}
    plans |= {site: State(site, "last") for site in ("attn_1", "mlp_1")}
    moved = gp.patch(any_lm, pairs, plans).pivot(index="item", columns="plan", values="moved")
    np.testing.assert_allclose(moved[["head", "neuron"]], moved[["attn_1", "mlp_1"]], atol=1e-4)


def test_a_map_is_its_cells_one_by_one_however_the_items_are_grouped(lm, items, monkeypatch):
    found = gp.patch(lm, items, "embed,resid,mlp,head_1")
    assert found["exact"].all() and not found.query("role == 'opener'")["moved"].any()
    with_modifier = items.loc[items["after_verb"] > 2, "item"]
    assert set(found.query("role == 'modifier'")["item"]) == set(with_modifier)
    for name in ("_GROUP_TOKENS", "_PASS_TOKENS", "_GROUPS_KEPT"):
        monkeypatch.setattr(patching, name, 1)
    cells = found.query("role in ('verb', 'noun')")
    plans = {
        f"{site} {role}": State(site, role) for site, role in cells[["site", "role"]].to_numpy()
    }
    np.testing.assert_allclose(gp.patch(lm, items, plans)["moved"], cells["moved"], atol=1e-4)


def test_screening_patches_the_largest_estimates_and_marks_them(lm, pairs, monkeypatch):
    whole, rough, mixed = (gp.patch(lm, pairs, "neuron_1", "last", exact=n) for n in (True, 0, 5))
    assert whole["exact"].all() and not rough["exact"].any()
    assert np.corrcoef(whole["moved"], rough["moved"])[0, 1] > 0.95
    largest = rough.groupby("site")["moved"].sum().abs().nlargest(5).index
    assert set(mixed.query("exact")["site"]) == set(largest)
    expected = whole["moved"].where(mixed["exact"], rough["moved"])
    np.testing.assert_allclose(mixed["moved"], expected, atol=1e-4)
    monkeypatch.setattr(patching, "_BUDGET", 1)
    assert gp.patch(lm, pairs, "neuron_1", "last").query("exact")["site"].nunique() == 3


def test_estimates_are_the_plain_gradients(lm, pairs):
    (first, second), *_ = versions(lm, pairs[2:])
    own, theirs = (plain.activation(lm, prompt, "mlp_0") for prompt in (first, second))
    leaf = own.clone().requires_grad_()
    (slope,) = torch.autograd.grad(plain.margin(lm, first, {"mlp_0": lambda _: leaf}), leaf)
    n = first.roles.count("last")
    found = gp.patch(lm, pairs[2:], "mlp_0", "last", exact=0)["moved_first"][0]
    assert found == pytest.approx(float(((own[-n:] - theirs[-n:]) * slope[-n:]).sum()), abs=1e-4)


def test_units_are_ranked_on_the_given_items_alone(lm, items):
    ranked = gp.rank_units(gp.Patcher(lm, items), "head", "noun", items[1:3])
    sums = gp.patch(lm, items[1:3], "head", "noun", exact=0).groupby("site")[["moved", "gap"]].sum()
    shares = (sums["moved"] / sums["gap"]).sort_values(ascending=False)
    assert list(ranked["site"]) == list(shares.index)
    np.testing.assert_allclose(ranked["estimate"], shares, atol=1e-3)


@pytest.mark.parametrize("kind", ["gpt2", "llama"])
def test_attention_is_the_models_own(tmp_path, pairs, kind):
    lm = gp.load_model(tiny.save_model(tmp_path, kind))
    found = gp.attention_from(gp.Patcher(lm, pairs), ["head_1_2"], "last", pairs[:1])
    lm.network.set_attn_implementation("eager")
    expected = 0
    for prompt in next(versions(lm, pairs)):
        weights = lm.network(torch.tensor([prompt.ids]), output_attentions=True).attentions[1]
        expected += weights[0, 2, -1, np.array(prompt.roles) == "changed"].sum().item() / 2
    assert found.query("role == 'changed'")["attention"].item() == pytest.approx(expected, abs=1e-5)
    assert found["attention"].sum() == pytest.approx(1)


def test_a_pair_written_the_other_way_round_gives_the_same_direction(lm):
    rows = [
        (n, f"The dog saw the {noun}", "him", "them", f"The dogs saw the {noun}")
        for n, noun in enumerate(["gate", "farmer", "deer"])
    ]
    number, prefix, good, bad, other = rows[0]
    found = []
    for own in (rows, [(number, other, bad, good, prefix), *rows[1:]]):
        patcher = gp.Patcher(lm, gp.load_stimuli(pd.DataFrame(own, columns=PAIRS.columns)))
        found += gp.mean_differences(patcher, ["resid_1"], "last")
    assert found[0].direction == pytest.approx(found[1].direction, abs=1e-5)


def test_words_are_numbered_from_the_end_of_their_role(lm, pairs):
    words = gp.by_word(pairs)
    assert words["roles_gp"][0] == ("before", "changed 3", "after 1", "after 2", "after 3", "last")
    assert words["roles_gp"][1][1:4] == ("changed 1", "changed 2", "changed 3")
    by_word, by_role = gp.patch(lm, words, roles="last"), gp.patch(lm, pairs, roles="last")
    pd.testing.assert_frame_equal(by_word, by_role)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sites": "head_1_4"}, "H below 4"),
        ({"sites": "resid_3"}, "L below 3"),
        ({"sites": "residual"}, "no site 'residual'"),
        ({"sites": []}, "at least one site"),
        ({"roles": "noun"}, "no role 'noun'"),
        ({"exact": -1}, "number of cells"),
        ({"sites": {"mine": "head_1_2"}}, "should be a State"),
        ({"sites": {"mine": State("resid_1", "last", (1.0, 2.0))}}, "needs 16 finite"),
        ({"sites": {"mine": State("resid_1", "last")}, "roles": "last"}, "their own roles"),
        ({"items": PAIRS}, "load_stimuli"),
    ],
)
def test_slips_are_refused(lm, pairs, arguments, message):
    with pytest.raises(gp.InputError, match=message):
        gp.patch(lm, **{"items": pairs} | arguments)
