import operator

import pytest
from gardenpath.data.formulas import parse_formula
from gardenpath.messages import InputError
from hypothesis import given
from hypothesis import strategies as st

SURPRISAL = {("1", "a"): 3.0, ("2", "no-obj_b"): 5.5, ("*", "a"): 12.0, ("10", "c d"): 0.0}
SPACES = st.sampled_from(["", " ", "  ", "\n"])
BRACKETS = st.sampled_from(["({})", "[{}]"])


def bracketed(parts):
    return st.builds(lambda pair, form: (form.format(pair[0]), pair[1]), parts, BRACKETS)


def joined(left, right, operations):
    """Texts and their values, worked out side by side."""
    return st.builds(
        lambda a, b, symbol, s, t: (f"{a[0]}{s}{symbol}{t}{b[0]}", operations[symbol](a[1], b[1])),
        left,
        right,
        st.sampled_from(list(operations)),
        SPACES,
        SPACES,
    )


def chains(leaves, operations):
    """With no brackets on the left, so that the order of evaluation is put to the test."""
    return st.recursive(
        leaves,
        lambda inner: joined(inner, leaves | bracketed(inner), operations) | bracketed(inner),
        max_leaves=6,
    )


TERMS = st.sampled_from([(f"({r};%{c}%)", bits) for (r, c), bits in SURPRISAL.items()])
TERMS |= st.integers(-20, 20).map(lambda n: (str(n / 2), n / 2))
SUMS = chains(TERMS, {"+": operator.add, "-": operator.sub})
TESTS = joined(SUMS, SUMS, {"<": operator.lt, ">": operator.gt, "=": operator.eq})
FORMULAS = chains(TESTS, {"&": operator.and_, "|": operator.or_})


@given(FORMULAS)
def test_a_formula_has_the_value_of_the_tree_that_it_was_written_from(pair):
    formula = parse_formula(pair[0])
    assert formula.holds({place: SURPRISAL[place] for place in formula.places}) is pair[1]


@given(
    FORMULAS, st.integers(0, 200), st.integers(0, 3), st.text("()[];%*&|<>=+-.1e a_", max_size=3)
)
def test_a_damaged_formula_is_refused_or_is_still_true_or_false(pair, place, cut, added):
    place %= len(pair[0])
    try:
        formula = parse_formula(pair[0][:place] + added + pair[0][place + cut :])
    except InputError as error:
        assert "Compare regions" in str(error)
    else:
        assert formula.holds(dict.fromkeys(formula.places, 1.0)) in (True, False)


@pytest.mark.parametrize(
    "text",
    ["", "(1;%a%)", "1 < 2 < 3", "[1 < 2)", "(1 < 2) + 1 > 0", "len('ab') > 1", "1+" * 500 + "1>0"],
)
def test_what_is_no_comparison_is_refused(text):
    with pytest.raises(InputError, match="The formula"):
        parse_formula(text)


def test_equality_allows_for_rounding():
    assert parse_formula("1 = 1.0005").holds({}) and not parse_formula("1 = 1.01").holds({})
