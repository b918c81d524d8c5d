"""One traced forward pass that reads and edits activations. The only user of nnsight."""

from collections.abc import Callable, Sequence
from typing import Any

import nnsight
import torch
from torch import Tensor

from gardenpath.models.architectures import Site, architecture_of

# Receives a float32 activation [rows, tokens, width]; returns its replacement, or None to keep it.
Edit = Callable[[Tensor], Tensor | None]


class Tracer:
    def __init__(self, base_model: Any) -> None:
        self._model = base_model
        self._traced = nnsight.NNsight(base_model)
        self._row = architecture_of(base_model.config.model_type)

    def run(
        self,
        ids: Tensor,  # [rows, tokens], padded on the right, which causal attention never sees
        edits: Sequence[tuple[Site, Edit]],  # in execution order
        resume: tuple[int, Tensor] | None = None,
        shared: int = 0,
        stop: bool = False,
        cache: Any = None,
        **inputs: Tensor,
    ) -> Tensor:
        """Return the final hidden states [rows, tokens - shared, width].

        `resume` is a layer and the residual stream that enters it; lower layers are skipped.
        The first `shared` tokens run once per distinct row, and edits never see them.
        `stop` ends the pass after the last edit, and the result is then empty.
        An empty `cache` is filled with the edited pass's keys and values, to sample from.
        Other `inputs`, such as a mask, go to the model as they are.
        """
        if shared:
            distinct, origin = ids[:, :shared].unique(dim=0, return_inverse=True)
            cache = self._model(distinct, use_cache=True).cache
            cache.batch_select_indices(origin)
        hidden = [torch.empty(0)]
        with self._traced.trace(
            input_ids=ids[:, shared:], cache=cache, use_cache=cache is not None, **inputs
        ) as tracer:
            if resume:
                self._resume(*resume)
            for site, edit in edits:
                self._apply(site, edit, len(ids))
            if stop:
                tracer.stop()
            hidden.append(self._traced.output.last_hidden_state)
        return hidden[-1]

    def _resume(self, layer: int, state: Tensor) -> None:
        blocks = self._row.blocks
        if layer == 0:
            self._traced.get(f"{blocks}.0").input = state
        output = (state, None) if self._row.block_tuple else state
        for skipped in range(layer):
            self._traced.get(f"{blocks}.{skipped}").skip(output)

    def _apply(self, site: Site, edit: Edit, rows: int) -> None:
        module = self._traced.get(site.module)
        value = getattr(module, site.side)
        activation = value[0] if isinstance(value, tuple) else value
        # OPT's MLP runs all rows' tokens together.
        by_row = activation.unflatten(0, (rows, -1)) if activation.dim() == 2 else activation
        edited = edit(by_row)
        if edited is not None:
            if activation.dim() == 2:
                edited = edited.flatten(0, 1)
            setattr(module, site.side, (edited, *value[1:]) if isinstance(value, tuple) else edited)
