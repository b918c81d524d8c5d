import re
from itertools import product

import numpy as np
import pytest
from gardenpath.messages import InputError
from gardenpath.studies.automata import baselines, extraction, languages
from gardenpath.studies.automata.extraction import Stage
from gardenpath.studies.automata.languages import strings_of
from gardenpath.studies.automata.machines import (
    counterexample,
    from_table,
    precision_and_recall,
    regular_expression,
)
from gardenpath.studies.automata.networks import HAND_BUILT, UNTRAINED, WIDE
from gardenpath.studies.automata.trials import SIZES, Trial
from gardenpath.studies.automata.views import stepper
from hypothesis import given
from hypothesis import strategies as st

EVERY = [
    *languages.published(),
    *languages.tomita(),
    *languages.random_languages(6, 0),
    languages.garden_path(),
]
BINARY = ["".join(word) for n in range(9) for word in product("01", repeat=n)]
DEFINITIONS = {
    "alter": lambda s: re.fullmatch("0(10)*", s),
    "end0": lambda s: s.endswith("0"),
    "parity0": lambda s: s.count("0") % 2 == 0,
    "div3": lambda s: int(s or "0", 2) % 3 == 0,
    "tomita3": lambda s: not re.search("(?<!1)1(11)*0(00)*(?!0)", s),
    "tomita4": lambda s: "000" not in s,
    "tomita5": lambda s: s.count("0") % 2 == s.count("1") % 2 == 0,
    "tomita6": lambda s: (s.count("0") - s.count("1")) % 3 == 0,
}
PATTERNS = st.recursive(
    st.sampled_from(["0", "1", "[01]"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{}{}", "({}|{})", "({})*", "({})+", "({})?", "({}){{1,2}}"]),
        inner,
        inner,
    ),
    max_leaves=4,
)


def trial(name, model=HAND_BUILT, **changes):
    return Trial(
        languages.language_named(name), model, 0, SIZES["standard"]._replace(strings=500, **changes)
    )


@pytest.mark.parametrize("name", DEFINITIONS)
def test_languages_match_their_definitions(name):
    dfa = languages.language_named(name).dfa
    assert [dfa.accepts_input(s) for s in BINARY] == [bool(DEFINITIONS[name](s)) for s in BINARY]


@pytest.mark.parametrize("language", EVERY, ids=lambda language: language.name)
def test_extraction_from_the_hand_built_network_is_exact(language):
    found = Trial(language, HAND_BUILT, 0, SIZES["standard"]._replace(strings=50)).automaton
    assert counterexample(found, language.dfa) is None


def test_extraction_is_exact_for_a_trained_network_and_not_for_an_untrained_one():
    true = languages.language_named("end0").dfa
    assert trial("end0", WIDE, steps=300, samples=2_000, clusters=(5,)).automaton == true
    assert (
        counterexample(trial("end0", UNTRAINED, samples=500, clusters=(5,)).automaton, true)
        is not None
    )


def test_baselines_recover_an_easy_language():
    own = trial("parity0", samples=2_000)
    for found in (
        baselines.alergia(own.tree.strings.elements(), "01"),
        baselines.l_star(own.network, "01", list(own.fresh.strings), 0, 1_000),
        baselines.prefix_merging(own.tree, "01"),
    ):
        assert counterexample(found, own.language.dfa) is None


@given(PATTERNS)
def test_patterns_mean_what_python_takes_them_to(pattern):
    dfa = languages.compile_pattern(pattern)
    assert [dfa.accepts_input(s) for s in BINARY[:127]] == [
        bool(re.fullmatch(pattern, s)) for s in BINARY[:127]
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("(ab", "malformed"),
        ("*a", "malformed"),
        ("a.b", "holds '.'"),
        ("(a|b)*a(a|b){30}", "more than 30 states"),
        ("((a{99}){99}){99}", "repeats too often"),
        ("[a-z]+", "26 symbols"),
        ("ab" * 60, "over 100 characters"),
        ("a{0}", "zero times"),
        ("()", "empty one"),
    ],
)
def test_bad_patterns_are_refused(pattern, message):
    with pytest.raises(InputError, match=message):
        languages.language_named(pattern)


def test_exact_scores_agree_with_enumeration():
    true, found = languages.compile_pattern("(0|1)*0"), languages.compile_pattern("(0|1)*00")
    assert counterexample(found, true) == "0"
    assert precision_and_recall(found, true) == pytest.approx((1, 39 / 80))
    assert languages.compile_pattern(regular_expression(found)) == found


def test_a_long_counterexample_is_found_without_listing_strings():
    limited = {n: {"0": n + 1, "1": n + 1} for n in range(60)} | {60: {}}
    found = from_table("01", limited, range(61))
    assert counterexample(found, languages.compile_pattern("(0|1)*")) == "0" * 61


def test_merging_recounts_and_the_computed_valid_rate_matches_sampling():
    own = trial("div3", UNTRAINED, samples=1_000, clusters=(6,))
    stage = own.usual_stages[2]
    assert stage.size == 4 and np.array_equal(
        stage.moves, Stage.counted(own.tree, stage.labels).moves
    )
    generator, valid = np.random.default_rng(0), []
    while len(valid) < 2_000:
        cluster, text = stage.start, ""
        while (symbol := generator.choice(3, p=stage.emissions[cluster])) < 2:
            cluster, text = (
                generator.choice(4, p=stage.transitions[cluster, symbol]),
                text + str(symbol),
            )
        valid += [own.language.dfa.accepts_input(text)] * bool(text)
    assert extraction.valid_rate(stage, own.language) == pytest.approx(np.mean(valid), abs=0.04)


def test_the_longest_strings_are_held_back():
    strings = strings_of(languages.language_named("end0"), 1_000, 0)
    assert [len(part) for part in strings] == [600, 200, 200]
    assert max(map(len, strings.train + strings.test)) <= min(map(len, strings.ood))


def test_the_widget_steps_through_a_string_and_the_merges():
    _, text, read, clusters, result = stepper([trial("end0", samples=500)]).children
    text.value = "10"
    assert result.value.count("accepts “10”</p>") == 2
    read.value, clusters.value = 1, 1
    assert "True: rejects “1”" in result.value and "1 clusters: accepts “1”" in result.value
    text.value = "<b>"
    assert "not in this language" in result.value and "<b>" not in result.value
