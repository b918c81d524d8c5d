"""Every versioned method, on the frozen model and dictionaries. See conftest.py."""

import frozen
import gardenpath as gp
import pandas as pd
import pytest
import tiny
import torch
from gardenpath.circuits.contexts import Contexts
from gardenpath.circuits.directions import class_differences
from gardenpath.circuits.edges import find_edges
from gardenpath.circuits.faithfulness import Ablation, ablate
from gardenpath.circuits.labels import firing_profile
from gardenpath.probes.store import evaluate_probes, open_probe, trained_probes
from gardenpath.runs.cache import METHOD_VERSIONS
from gardenpath.saes.corpus import packed_rows, sampled_rows
from gardenpath.saes.quality import loss_recovered, reconstruction
from running import ROOT

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture(scope="module")
def lm(frozen_folder):
    return gp.load_model(frozen_folder)


@pytest.fixture(scope="module")
def saes(lm):
    by_site = {site: frozen.dictionary(lm.width, 48, 6, site) for site in lm.sites}
    return tiny.dictionaries_of(lm, by_site)


@pytest.fixture(scope="module")
def items():
    return gp.load_stimuli().groupby("condition").head(3)


@pytest.fixture(scope="module")
def sentences():
    return gp.load_treebank("builtin", 60).train[:60]


@pytest.fixture(scope="module")
def text(lm, sentences):
    return packed_rows(lm, [sentence.text for sentence in sentences], 600)


@pytest.fixture(scope="module")
def circuit(lm, saes, items):
    return gp.find_circuit(gp.attribute(lm, saes, items, 3), items, 0).head(30)


@pytest.fixture
def holds(snapshot):
    return lambda method, **tables: snapshot(method, METHOD_VERSIONS[method], tables)


def as_table(values):
    """A row for each number, under its place, so that numbers which change places show."""
    flat = torch.as_tensor(values).flatten().tolist()
    return pd.DataFrame({"place": map(str, range(len(flat))), "value": flat})


def test_scoring(holds, lm, items):
    words = gp.word_surprisal(lm, list(items["sentence_full"]))
    holds("scoring", scores=gp.score(lm, items), words=words)


def test_answers(holds, lm):
    holds("answers", answers=gp.ask(lm, gp.load_questions("builtin").head(24)))


def test_corpus(holds, lm):
    holds("corpus", ids=as_table(sampled_rows(lm, 96, "snapshot")))


def test_dictionary(holds, lm, sentences, text):
    """Training magnifies rounding, so this takes only its first few steps."""
    lines = [sentence.text for sentence in sentences]
    trained = gp.load_dictionaries(lm, sites="resid_1", corpus=lines, scale="smoke")
    holds("dictionary", fit=reconstruction(lm, trained, text).drop(columns="dead"))


def test_quality(holds, lm, saes, text):
    loss = loss_recovered(lm, saes, text, ["resid_0", "mlp_1"])
    holds("quality", fit=reconstruction(lm, saes, text), loss=loss)


def test_labels(holds, lm, saes, sentences):
    profile = firing_profile(lm, saes, sentences).drop(columns="word")
    holds("labels", profile=profile, labels=gp.label_features(lm, saes, sentences))


def test_forcing(holds, lm, items):
    axis = gp.reading_axis(lm, items)
    onto_path = gp.Force(axis.directions, axis.poles[1].expand(len(items), -1))
    holds("forcing", forced=gp.force(lm, items, {"none": None, "gp": onto_path}))


def test_contexts(holds, lm, saes, text):
    holds("contexts", firings=Contexts(lm, saes, text).of("resid_1", 3))


def test_attribution(holds, lm, saes, items):
    holds("attribution", effects=gp.attribute(lm, saes, items, 3))


def test_differences(holds, lm, saes):
    pairs = gp.load_stimuli(ROOT / "data_csv/examples/agreement.csv")[:4]
    holds("differences", effects=gp.attribute_differences(lm, saes, pairs, 3))


def test_edges(holds, lm, saes, items, circuit):
    holds("edges", edges=find_edges(lm, saes, items, circuit, 3))


def test_ablation(holds, lm, saes, items, circuit):
    both = [Ablation(circuit, keep) for keep in (True, False)]
    holds("ablation", zero=ablate(lm, saes, items, both), mean=ablate(lm, saes, items, both, items))


def test_clamps(holds, lm, saes, items, circuit):
    features = circuit.query("feature >= 0")
    plan = features.assign(value=(features["effect"] > 0) * 2.0)
    plans = {"none": gp.NO_CLAMPS, "whole": plan, "half": plan.assign(pull=0.5)}
    plans["raised"] = plan.assign(value=0.5, raised=True)
    others = {"others": plan.assign(feature=(plan["feature"] + 1) % 48)}
    matched = gp.clamp(lm, saes, items, others, matched_to=plan)
    holds("clamps", scores=gp.clamp(lm, saes, items, plans), matched=matched)


def test_interchange(holds, lm, saes, items, circuit):
    plans = {"circuit": circuit, "state": gp.State("resid_1", "noun")}
    holds("interchange", copied=gp.interchange(lm, saes, items, plans))


def test_patch(holds, lm, items):
    heads = [gp.State(head, "noun") for head in ("head_1_0", "head_2_3", "neuron_1_5")]
    screened = gp.patch(lm, items, "head", exact=0)
    cells, together = (
        gp.patch(lm, items, "embed,resid,attn,mlp,head"),
        gp.patch(lm, items, {"set": heads}),
    )
    holds("patch", cells=cells, screened=screened, together=together)


def test_das(holds, lm, items):
    learned = gp.learn_direction(lm, items, gp.State("resid_1", "noun"), steps=10)
    holds("das", direction=as_table(learned.direction))


def test_directions(holds, lm, sentences):
    differences = class_differences(lm, sentences, ["resid_1"])
    holds("directions", **{name: as_table(vector) for name, vector in differences.items()})


def test_probe(holds, lm, sentences):
    probe = open_probe(lm, trained_probes(lm, sentences, ["resid_1"], steps=5)["resid_1"])
    holds("probe", logits=as_table(probe(*torch.eye(lm.width).chunk(2))))


def test_parses(holds, lm, sentences, tmp_path):
    torch.save(frozen.probe(lm.width).state_dict(), tmp_path / "layer1.pt")
    holds("parses", arcs=evaluate_probes(lm, {"resid_1": tmp_path / "layer1.pt"}, sentences[:20]))


def test_clamps_and_interchange_on_the_real_model(snapshot, items):
    lm = gp.load_model("pythia-70m-deduped")
    saes = tiny.dictionaries_of(lm, {"resid_3": frozen.dictionary(lm.width, 256, 0)})
    nodes = pd.DataFrame({"site": "resid_3", "role": "noun", "feature": range(256)})
    plans = {"raised": nodes[:16].assign(value=2.0), "zeroed": nodes.assign(value=0.0)}
    clamped = gp.clamp(lm, saes, items, plans)
    copied = gp.interchange(lm, saes, items, {"all": nodes, "state": gp.State("resid_3", "noun")})
    # Pythia's logits lie near 1,000, where float32 counts in steps of 0.0001.
    snapshot("clamps-pythia", METHOD_VERSIONS["clamps"], {"scores": clamped}, 5e-3)
    snapshot("interchange-pythia", METHOD_VERSIONS["interchange"], {"copied": copied}, 5e-3)
