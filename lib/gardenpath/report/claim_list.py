"""Every claim that the book judges."""

from typing import NamedTuple


class Claim(NamedTuple):
    notebook: str
    statement: str
    published: str = ""  # the source's value; empty if the claim is this project's own


CLAIMS = {
    "C1": Claim(
        "behavior", "The verb's type steers the reading", "GP-only > ambiguous > non-GP-only"
    ),
    "C2": Claim(
        "behavior", "Structures differ in their preferred reading", "NP/Z +, MV/RR +, NP/S −"
    ),
    "C3": Claim(
        "behavior",
        "Verbs that rule out the garden path leave a residue of it",
        "Pythia NP/Z, MV/RR ≈ 0; Gemma MV/RR < 0",
    ),
    "C4": Claim("circuits", "Circuits are small", "NP/Z, NP/S: Pythia 65, 155; Gemma 182, 179"),
    "C5": Claim("circuits", "Low layers detect words, high layers syntax", "qualitative"),
    "C6": Claim(
        "circuits", "A feature's effect has the sign that its label predicts", "qualitative"
    ),
    "C7": Claim(
        "circuits",
        "Circuits are incomplete",
        "F for NP/Z, NP/S: Pythia 3.48, 0.20; Gemma 0.23, 0.07",
    ),
    "C8": Claim("causal", "Clamping reverses NP/Z", "+ to −"),
    "C9": Claim("causal", "Clamping reverses NP/S", "− to +"),
    "C10": Claim("causal", "Random clamps do nothing", "no change"),
    "C11": Claim("generalization", "The reversal generalises to new sentences", "both reverse"),
    "C12": Claim("readings", "Both readings' features fire at once", "over 50% active"),
    "C13": Claim("probes", "Parse probes agree with behaviour", "NP/Z GP, NP/S non-GP"),
    "C14": Claim("probes", "Parse probes keep both readings", "moderate probability"),
    "C15": Claim("probes", "Parse probes read unambiguous verbs", "all but non-GP NP/Z"),
    "C16": Claim("probes", "The last layer's probe is the weakest", "low UAS"),
    "C17": Claim(
        "probes",
        "Probes and circuits share features",
        "recall 0.6–0.8 at the embedding, 0.35–0.45 in layers 3–4",
    ),
    "C18": Claim(
        "comprehension",
        "Gemma answers questions about these sentences, and Pythia cannot",
        "NP/S, NP/Z: Pythia 50.0%, 50.0%; Gemma 83.3%, 70.9%",
    ),
    "C19": Claim("reuse", "Answers use a separate circuit", "Gemma IoU: NP/S 0%, NP/Z 0.2%"),
    "C20": Claim("reuse", "Parse features barely affect answers", "Gemma: at most 2.1 points"),
    "R1": Claim("robustness", "The reversal holds with other dictionaries and treebanks"),
    "R2": Claim("robustness", "The same features come back in other dictionaries"),
    "R3": Claim("robustness", "Dictionary features steer better than neurons or a mean direction"),
    "R4": Claim("robustness", "Shuffled labels and an untrained model do not reverse it"),
    "R5": Claim("robustness", "The clamps act on continuations that discovery never saw"),
    "R6": Claim("robustness", "The clamps change the probe's parse"),
    "R7": Claim("robustness", "Clamping reverses MV/RR"),
    "R8": Claim("robustness", "Surprisal predicts which items slow people down"),
    "R9": Claim("robustness", "Δp predicts which items slow people down"),
    "R10": Claim("robustness", "The balance of features predicts which items slow people down"),
    "R11": Claim("robustness", "Features predict slowdowns beyond surprisal"),
    "R12": Claim("across_models", "Clamping reverses NP/Z in every model"),
    "SS1": Claim("shared_syntax", "Filler-gap constructions share heads", "7 of 7 (second-hand)"),
    "SS2": Claim("shared_syntax", "The shared mechanism is localised", "3 heads (second-hand)"),
    "SS3": Claim(
        "shared_syntax", "It lies in early to middle layers", "layers 7 and 9 of 16 (second-hand)"
    ),
    "SS4": Claim("shared_syntax", "NPIs lack a unified mechanism", "qualitative"),
    "SS5": Claim("shared_syntax", "The two families share a mechanism", "in a news report only"),
    "SS6": Claim("shared_syntax", "Patching generalises to new words", "qualitative"),
    "SS7": Claim("shared_syntax", "DAS overfits", "qualitative"),
    "SS8": Claim("shared_syntax", "Steering the heads helps acceptability judgements", "positive"),
    "SS9": Claim(
        "shared_syntax",
        "DAS leads on odds, but not on selectivity",
        "DAS/probe 7.93/3.13; 2.93/3.27 (second-hand)",
    ),
    "SS10": Claim(
        "shared_syntax", "Directions transfer between filler-gap constructions", "qualitative"
    ),
    "SS11": Claim("shared_syntax", "Filler-gap heads carry a garden-path verb's reading"),
    "CT1": Claim("continuity", "Unit durations change nothing", "exact"),
    "CT2": Claim(
        "continuity",
        "Shrinking words lowers their count",
        "AUC gain 0.06–0.54, from the authors' curves",
    ),
    "CT3": Claim(
        "continuity",
        "Shrinking events lowers their count",
        "AUC gain 0.09–0.29, from the authors' curves",
    ),
    "CT4": Claim("continuity", "Counts track total duration", "four ¾-apples read as about 3"),
    "CT5": Claim("continuity", "Positions carry the effect", "untested"),
    "CT6": Claim("continuity", "Learned positions tolerate shifts", "GPT-2 stable to 10"),
    "CT7": Claim("continuity", "Scaling matters more than shifting", "qualitative"),
    "CT8": Claim("continuity", "Mixtures of words keep their meaning", "qualitative"),
    "CT9": Claim("continuity", "Mixed logical operators are graded", "qualitative, in Mistral"),
    "CT10": Claim("continuity", "Four quarter-tokens differ from one token", "asserted"),
    "CT11": Claim("continuity", "A shrunk operand loses a digit", "unavailable"),
    "CT12": Claim("continuity", "The reading changes gradually between two verbs"),
    "CT13": Claim("continuity", "The model digs in as the noun phrase lasts longer"),
    "AU1": Claim("automata", "Local languages are easier", "98.8% against 67.4%"),
    "AU2": Claim("automata", "Extraction improves validity on longer strings", "13 of 15 cells"),
    "AU3": Claim("automata", "Extraction repairs GPT-nano on parity0", "64.52% to 100%"),
    "AU4": Claim("automata", "The LSTM's end0 is recovered exactly", "yes"),
    "AU5": Claim("automata", "Larger models give larger automata", "end0: 33 to 47 clusters"),
    "AU6": Claim("automata", "Recovery is general", "untested"),
    "AU7": Claim("automata", "The true answer is not needed to choose the automaton", "untested"),
    "AU8": Claim("automata", "Perfect validity means recovery", "implied"),
    "AU9": Claim("automata", "Hidden states add something", "untested"),
    "AU10": Claim("automata", "LSTMs fail on global languages by design", "53.37% and 41.25%"),
    "AU11": Claim("automata", "One recovered state holds both readings of a garden path"),
}
OWN = "own"  # the claim that a user's own contrast reverses
