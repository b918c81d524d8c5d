from gardenpath.report.claims import Part
from gardenpath.report.findings import against_simpler_tools
from invented import CANNOT, NO, UNSURE, YES


def compared(*verdicts):
    names = [f"{s}: features minus {r}" for s in ("NP/Z", "NP/S") for r in ("neurons", "mean")]
    return [Part("R3", name, verdict) for name, verdict in zip(names, verdicts, strict=True)]


def test_the_headline_names_losses_as_well_as_wins():
    assert against_simpler_tools(compared(YES, YES, NO, UNSURE)) == (
        "For edits of the same size, features beat raw neurons and a difference of means on NP/Z; "
        "they lose to raw neurons on NP/S; they cannot be told from a difference of means on NP/S."
    )
    assert "could not be compared" in against_simpler_tools(compared(*[CANNOT] * 4))
