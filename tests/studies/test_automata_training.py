"""Batched training against plain loops, and the rules and sentences that compare procedures."""

import numpy as np
import pandas as pd
import pytest
import torch
from gardenpath.claims.parts import combine
from gardenpath.runs.cache import USED_METHODS, list_entries
from gardenpath.studies.automata import claims, languages, networks, views
from gardenpath.studies.automata.languages import strings_of
from gardenpath.studies.automata.networks import (
    ADAMW,
    LSTM,
    NANO,
    PUBLISHED,
    SGD,
    TINY,
    WIDE,
    Examples,
    as_ids,
    untrained,
)
from gardenpath.studies.automata.trials import SIZES, Trial, score_all
from hypothesis import given
from hypothesis import strategies as st
from invented import CANNOT, NO, UNSURE, YES

END0 = languages.language_named("end0")
STRINGS = strings_of(END0, 30, 0).train  # 18, so two batches an epoch


def weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach()


def plain_nats(network, text, symbols):
    """One string's loss, through torch's own layers."""
    ids = as_ids([text], symbols)
    if isinstance(network, networks.Transformer):
        x = network.embed(ids) + network.positions[: ids.shape[1]]
        for block in network.blocks:
            x = block(x, torch.nn.Transformer.generate_square_subsequent_mask(ids.shape[1]))
        vectors = network.norm(x)
    else:
        vectors = network(ids)
    return -network.output(vectors)[0].log_softmax(-1).gather(1, ids.roll(-1).T).sum()


def sgd_weights(kind, epochs):
    return weights(networks.load_network(kind, END0, STRINGS, SGD, epochs, 0))


@pytest.mark.parametrize("kind", [LSTM, NANO])
@pytest.mark.parametrize("name", ["mdY", "parity0"])
def test_a_batch_has_the_loss_and_gradients_of_its_single_strings(kind, name):
    language = languages.language_named(name)
    strings, symbols = strings_of(language, 30, 0).train, language.symbols
    network, batch = untrained(kind, len(symbols) + 1, 0), np.array([3, 3, *range(len(strings))])
    nats, count = Examples(strings, symbols).nats(network, batch)
    expected = sum(plain_nats(network, strings[n], symbols) for n in batch)
    assert count == sum(len(strings[n]) + 1 for n in batch)
    torch.testing.assert_close(nats, expected)
    slopes = (torch.autograd.grad(loss, [*network.parameters()]) for loss in (nats, expected))
    for found, plain in zip(*slopes, strict=True):
        assert (found - plain).norm() < 1e-3 * plain.norm()


@given(st.lists(st.text("01", max_size=5), min_size=1, max_size=6))
def test_a_strings_vectors_do_not_depend_on_the_rows_around_it(strings):
    network = untrained(TINY, 3, 0).requires_grad_(False)
    for text, vectors in zip(strings, network(as_ids(strings, "01")), strict=True):
        alone = network(as_ids([text], "01"))[0]
        torch.testing.assert_close(vectors[: len(alone)], alone, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", [LSTM, TINY])
def test_sgd_equals_a_loop_over_single_strings(kind):
    plain = untrained(kind, 3, 0)
    start, optimiser = weights(plain), torch.optim.SGD(plain.parameters(), 0.001)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 3)
    for epoch in range(3):
        order = np.random.default_rng([0, epoch]).permutation(len(STRINGS))
        for batch in (order[:10], order[10:]):
            optimiser.zero_grad()
            for n in batch:
                (plain_nats(plain, STRINGS[n], "01") / len(batch)).backward()
            optimiser.step()
        schedule.step()
    found = sgd_weights(kind, 3)
    assert (found - weights(plain)).norm() < 1e-3 * (found - start).norm()


def test_stopped_training_resumes_where_it_was(empty_cache, monkeypatch):
    whole = sgd_weights(LSTM, 6)
    monkeypatch.setenv("GARDENPATH_CACHE", str(empty_cache / "other"))
    monkeypatch.setattr(networks, "_STEPS_A_PIECE", 4)
    train, started = networks.train_epochs, []

    def stopping_once(network, examples, these, *rest):
        started.append(these.start)
        if started == [0, 2]:
            raise KeyboardInterrupt
        train(network, examples, these, *rest)

    monkeypatch.setattr(networks, "train_epochs", stopping_once)
    with pytest.raises(KeyboardInterrupt):
        sgd_weights(LSTM, 6)
    assert torch.equal(sgd_weights(LSTM, 6), whole)
    assert started == [0, 2, 2, 4]


def test_each_optimiser_has_its_own_cached_scores(empty_cache):
    for optimiser in (ADAMW, SGD):
        Trial(END0, LSTM, 0, SIZES["smoke"], optimiser=optimiser).scores()
    assert list_entries()["entry"].str.startswith("extraction").sum() == 2


def invented(on_global, exact_when="guided", repeats=3):
    """Networks that are valid on local languages, and extraction that works under one selection."""
    groups = {language.name: language.group for language in languages.published()}
    levels = [groups, [*PUBLISHED, WIDE], range(repeats), ["guided", "blind"]]
    names = ["language", "model", "seed", "method"]
    rows = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    rows["group"], works = rows["language"].map(groups), rows["method"] == exact_when
    return rows.assign(
        network_valid=np.where(rows["group"] == "global", on_global, 1.0),
        network_ood=0.5,
        valid=1.0,
        ood=works.astype(float),
        recall=1.0,
        exact=works,
        states=3 + (works & (rows["model"] == NANO)),
    )


def verdict(parts, claim):
    return combine(part.verdict for part in parts if part.claim == claim)


@pytest.mark.parametrize(("works", "judged", "beside"), [("guided", YES, NO), ("blind", NO, YES)])
def test_guided_selection_decides_and_blind_is_shown(works, judged, beside):
    scores = invented(0.5, works)
    parts = claims.paper_claims(scores, scores)
    shown = views.by_procedure(claims.procedures(scores, scores)).set_index("claim")
    for claim in ("AU2", "AU3", "AU4", "AU5"):
        (part,) = (part for part in parts if part.claim == claim)
        assert part.verdict == judged and part.first_verdict == beside
        assert shown.loc[claim, "AdamW, blind"].endswith(f": {beside}")
    first = views.extractions(scores).iloc[0]
    assert first["exact"] == ("3 of 3 (0 of 3)" if works == "guided" else "0 of 3 (3 of 3)")


@pytest.mark.parametrize(
    ("with_sgd", "with_adamw", "au1", "au10", "words"),
    [
        (0.5, 0.99, YES, NO, "with the paper's SGD but not with AdamW"),
        (0.5, 0.5, YES, YES, "easier under both"),
        (0.99, 0.5, NO, NO, "with AdamW but not"),
        (0.99, 0.99, NO, NO, "not much easier under either"),
    ],
)
def test_sgd_decides_au1_and_au10_needs_both(with_sgd, with_adamw, au1, au10, words):
    both = invented(with_adamw), invented(with_sgd, repeats=1)
    parts, procedures = claims.paper_claims(*both), claims.procedures(*both)
    assert (verdict(parts, "AU1"), verdict(parts, "AU10")) == (au1, au10)
    explained = claims.what_training_explains(claims.valid_rates(*both), procedures)
    assert f"31 points as published, {100 * (1 - with_sgd):.0f} with SGD" in explained[0]
    assert ("GPT-nano on parity0" in explained[1]) == (with_sgd < 0.9)
    _, found, _ = claims.findings(None, {"automata": both[0], "sgd": both[1]}, parts)
    assert words in found and "48 of 48" in found and "from 0 without it" in found


@pytest.mark.parametrize(("global_rate", "hinges"), [(0.88, True), (0.99, False)])
def test_the_page_says_if_au1_rests_on_a_network_that_sgd_failed_to_train(global_rate, hinges):
    scores, with_sgd = invented(0.99), invented(global_rate, repeats=1)
    with_sgd.loc[with_sgd.eval(f"language == 'alter' and model == '{LSTM}'"), "network_valid"] = 0.3
    rates, procedures = claims.valid_rates(scores, with_sgd), claims.procedures(scores, with_sgd)
    assert verdict(claims.paper_claims(scores, with_sgd), "AU1") == (UNSURE if hinges else NO)
    explained = " ".join(claims.what_training_explains(rates, procedures))
    assert ("the gap with SGD is 12 points" in explained) == hinges
    _, found, _ = claims.findings(None, {"automata": scores, "sgd": with_sgd}, [])
    assert ("failed to train" in found) == hinges


def test_rounding_is_no_improvement():
    scores = invented(0.5).assign(network_ood=1.0, ood=1 + 1e-12)
    assert verdict(claims.published_claims(scores), "AU2") == NO


def test_a_run_records_the_methods_that_its_workers_use(monkeypatch):
    monkeypatch.setattr(Trial, "scores", lambda trial: pd.DataFrame())  # as if in another process
    USED_METHODS.clear()
    score_all([Trial(END0, LSTM, 0, SIZES["smoke"])])
    assert set(USED_METHODS) == {"network", "extraction"}


def test_without_sgd_au1_is_untestable():
    scores = invented(0.5)
    assert verdict(claims.paper_claims(scores, scores.head(0)), "AU1") == CANNOT


def test_the_standard_scale_has_all_the_added_languages():
    assert SIZES["standard"].tomita + SIZES["standard"].random == claims.ALL_ADDED


def test_both_regular_expressions_are_named():
    wrong = languages.compile_pattern("(0|1)*00")
    true, found = views.expressions(END0.dfa, wrong, LSTM)
    assert "true" in true and languages.compile_pattern(true.split("`")[1]) == END0.dfa
    assert (
        "recovered from LSTM" in found and languages.compile_pattern(found.split("`")[1]) == wrong
    )
    assert "too long" in views.expressions(END0.dfa, None, LSTM)[1]
