import pandas as pd
import plain
import pytest
import tiny
import torch
from gardenpath.circuits.attribution import ERROR, NODE, attribute, find_circuit
from gardenpath.circuits.edges import find_edges
from gardenpath.circuits.faithfulness import Ablation, ablate, ablated_sites, faithfulness
from gardenpath.data.folds import Fold
from gardenpath.models.loading import load_model
from gardenpath.models.prompts import encode
from gardenpath.models.scoring import score
from gardenpath.saes.dictionary import Dictionary


def test_the_tuned_batch_equals_the_dictionary_in_the_loop_solo(any_lm, items):
    saes, items = tiny.random_dictionaries(any_lm), items.iloc[[0, 1, 4]]
    effects = attribute(any_lm, saes, items, steps=3)
    for prompt, item in zip(encode(any_lm.vocabulary, items), items["item"], strict=True):
        for site in saes.sites:
            expected = pd.Series(plain.attribution(any_lm, saes[site], prompt, site, 3))
            ours = effects[(effects["item"] == item) & (effects["site"] == site)]
            ours = ours.set_index(["role", "feature"])["effect"].reindex(
                expected.index, fill_value=0
            )
            assert ours.to_numpy() == pytest.approx(expected.to_numpy(), abs=2e-4, rel=2e-3), site


@pytest.mark.parametrize("site", ["attn_1", "resid_1"])
def test_a_sites_scores_approach_its_real_ablation(lm, items, site):
    sae, item = tiny.random_dictionary(16).to(lm.device), items[:1]
    (prompt,) = encode(lm.vocabulary, item)
    true = float(plain.margin(lm, prompt, {site: sae.b_dec.expand_as}) - plain.margin(lm, prompt))
    saes = tiny.dictionaries_of(lm, {site: sae}, "converging")
    errors = [
        abs(attribute(lm, saes, item, steps)["effect"].sum() - true) for steps in (4, 40, 400)
    ]
    assert errors[0] > errors[1] > errors[2] and errors[2] < 0.02 * abs(true)


def test_sites_that_run_side_by_side_have_no_edge_between_them(lm, items):
    by_site = {site: tiny.random_dictionary(16) for site in ("attn_1", "mlp_1", "resid_1")}
    saes, item = tiny.dictionaries_of(lm, by_site, "one layer"), items[:1]
    nodes = find_circuit(attribute(lm, saes, item, 1), item, 0).groupby("site").head(3)
    edges = find_edges(lm, saes, item, nodes, steps=1, threshold=0)
    assert set(edges["target"].str.split("/").str[0]) == {"resid_1"}


def test_edges_on_a_toy_whose_direct_effects_are_known(tmp_path, items):
    """The last block's MLP is made linear and its attention silent, and features are the
    coordinates. So resid_1 reaches resid_2 directly as itself, and mlp_2 through the matrix."""
    lm = load_model(tiny.save_model(tmp_path, hidden_act="linear"), "cpu")
    block = lm.network.base_model.layers[2]
    matrix = (block.mlp.dense_4h_to_h.weight @ block.mlp.dense_h_to_4h.weight).T
    block.post_attention_layernorm = torch.nn.Identity()
    block.attention.dense.weight.zero_()
    kept = torch.eye(16)[:15]  # the last coordinate is left to the error node
    coordinates = Dictionary(kept, torch.full((15,), 50.0), kept, -50 * kept.sum(0))
    sites = ["resid_1", "attn_2", "mlp_2", "resid_2"]
    saes, item = tiny.dictionaries_of(lm, dict.fromkeys(sites, coordinates), "toy"), items[:1]
    item = item.assign(roles=[("lead_in",) * 5 + ("verb", "noun")], text=item["text"] + " the")
    nodes = find_circuit(attribute(lm, saes, item, 1), item, 0).query("role == 'noun'")
    edges = find_edges(lm, saes, item, nodes, steps=1, threshold=1e-6).set_index(
        ["source", "target"]
    )["weight"]
    effect = nodes.set_index(["site", "feature"])["effect"]
    (prompt,) = encode(lm.vocabulary, item)

    def value(site, feature):
        return float(plain.activation(lm, prompt, site)[-1, feature]) + 50 * (feature != ERROR)

    def edge(*ends):
        return edges.get(tuple(f"{s}/{'error' if f == ERROR else f} at noun" for s, f in ends), 0)

    for u in (0, 7, ERROR):
        for v in (0, 3, ERROR):
            for site, derivative in (("resid_2", u == v), ("mlp_2", float(matrix[u, v]))):
                expected = value("resid_1", u) * derivative * effect[site, v] / value(site, v)
                assert edge(("resid_1", u), (site, v)) == pytest.approx(
                    expected, rel=1e-2, abs=1e-4
                )
        assert edge(("mlp_2", u), ("resid_2", u)) == pytest.approx(effect["mlp_2", u], rel=1e-2)


def test_only_sequential_blocks_join_attention_to_the_mlp(any_lm, items):
    saes = tiny.random_dictionaries(any_lm)
    nodes = (
        find_circuit(attribute(any_lm, saes, items, 2), items, 0)
        .query("role == 'noun'")
        .groupby("site")
        .head(3)
    )
    edges = find_edges(any_lm, saes, items, nodes, 2, 1e-7)
    pairs = set(
        zip(
            edges["source"].str.split("/").str[0],
            edges["target"].str.split("/").str[0],
            strict=True,
        )
    )
    assert (("attn_1", "mlp_1") in pairs) == (any_lm.network.config.model_type != "gpt_neox")
    assert ("resid_0", "attn_1") in pairs and ("resid_0", "resid_2") not in pairs


@pytest.mark.parametrize("mean", [False, True])
def test_ablation_equals_rebuilding_each_site_from_the_kept_nodes(lm, items, mean):
    saes, item, other = tiny.random_dictionaries(lm), items[-1:], items[:1]
    nodes = find_circuit(attribute(lm, saes, item, 2), item, 0).sample(frac=0.5, random_state=0)
    kept = set(nodes[NODE].itertuples(index=False, name=None))
    (prompt,), (reference,) = encode(lm.vocabulary, item), encode(lm.vocabulary, other)

    def parts(site, x):
        return saes[site].encode(x), x - saes[site].decode(saes[site].encode(x))

    def edit_for(site):
        means = parts(site, plain.activation(lm, reference, site))

        def edit(x):
            features, error = parts(site, x)
            for n, role in enumerate(prompt.roles):
                like = [
                    r == role if role in reference.roles else r in ("determiner", "noun")
                    for r in reference.roles
                ]
                fill, error_fill = (part[like].mean(0) * mean for part in means)
                gone = [(site, role, f) not in kept for f in range(48)]
                features[n, gone] = fill[gone]
                if (site, role, ERROR) not in kept:
                    error[n] = error_fill
            return saes[site].decode(features) + error

        return edit

    expected = plain.margin(lm, prompt, {site: edit_for(site) for site in ablated_sites(lm, saes)})
    result = ablate(
        lm, saes, item, [Ablation(nodes, True), Ablation(nodes[:0], False)], other if mean else None
    )
    assert list(result["m"]) == pytest.approx([float(expected), score(lm, item)["m"][0]], abs=1e-3)


def test_all_of_an_items_nodes_are_faithful_and_none_are_not(lm, items):
    saes, item = tiny.random_dictionaries(lm), items[:1]
    table = faithfulness(
        lm, saes, attribute(lm, saes, item, 2), Fold("NPZ", "A", item, item), 1e9, [10**6]
    )
    f = table.query("ablation == 'zero' and kept == 'circuit'").set_index("size")["f"]
    assert [f[0], f[10**6]] == pytest.approx([0, 1], abs=1e-3)
