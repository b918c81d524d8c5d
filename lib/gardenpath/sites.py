"""Site names such as `resid_4`, and the `sites` parameter that picks among them."""

import re

from gardenpath.messages import InputError

KINDS = ("attn", "mlp", "resid")  # in the order that a block computes them
# Patching also reaches all of a layer's heads or neurons, and single ones such as `head_3_5`.
UNITS = {"head": "heads", "neuron": "neurons"}
_ORDER = ("embed", "heads", "head", "attn", "neurons", "neuron", "mlp", "resid")
_TERM = re.compile(r"embed|(all|attn|mlp|resid)(?:_(\d+)(?:-(\d+))?|/([1-9]\d*))?")
SYNTAX = (
    "all, or a comma-separated list such as embed,resid (a kind), mlp_3 (a site), "
    "all_3-5 (a range of layers) or resid/6 (six evenly spaced layers)"
)


def all_sites(n_layers: int) -> list[str]:
    return ["embed"] + [f"{kind}_{layer}" for layer in range(n_layers) for kind in KINDS]


def layer_of(site: str) -> int:
    """The block that a site belongs to; the embedding is layer -1."""
    return -1 if site == "embed" else int(site.split("_")[1])


def stream_into(layer: int) -> str:
    """The site that holds what enters a block."""
    return f"resid_{layer - 1}" if layer > 0 else "embed"


def kind_of(site: str) -> str:
    return site.split("_")[0]


def unit_of(site: str) -> int:
    """The number of a head or a neuron within its layer."""
    return int(site.split("_")[2])


def site_order(site: str) -> tuple[int, int]:
    return layer_of(site), _ORDER.index(kind_of(site))


def parse_terms(selection: str) -> list[re.Match[str]]:
    terms = [_TERM.fullmatch(term.strip()) for term in selection.split(",")]
    if not all(terms):
        raise InputError(f"sites={selection!r} is not valid. Use {SYNTAX}.")
    return [term for term in terms if term]


def select_sites(selection: str, n_layers: int) -> list[str]:
    chosen = set()
    for term in parse_terms(selection):
        kind, first, last, spread = term.groups()
        layers = list(range(n_layers))
        if first:
            layers = list(range(int(first), min(int(last or first), n_layers) + 1))
            if not layers or layers[-1] >= n_layers:
                raise InputError(f"sites: {term[0]} is outside layers 0 to {n_layers - 1}.")
        elif spread:
            count = min(int(spread), n_layers)
            layers = [(step + 1) * n_layers // count - 1 for step in range(count)]
        if term[0] == "embed" or (kind == "all" and not first):
            chosen.add("embed")
        chosen |= {f"{k}_{layer}" for k in KINDS if kind in (k, "all") for layer in layers}
    return sorted(chosen, key=site_order)
