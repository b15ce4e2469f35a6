"""Run an LSTM over sequences of unequal length, laid end to end."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from reviewrec.kernels import embedding_bag, lstm
from reviewrec.kernels.jit import thread_count


class RaggedLSTM(nn.Module):
    """This is the recurrent half of an LSTM, whose inputs arrive already projected onto the gates.

    Step t of sequence n receives ``table[ids[t]] + context[n]``, each ``[4H]``. A word is thus projected once
    however often it occurs.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.weight = nn.Parameter(torch.empty(4 * size, size).uniform_(-(size**-0.5), size**-0.5))
        # A forget bias of 1 makes the untrained cell keep its state.
        self.bias = nn.Parameter(torch.tensor([0.0, 1.0, 0.0, 0.0]).repeat_interleave(size))

    def forward(
        self,
        table: Tensor,
        ids: np.ndarray,
        offsets: np.ndarray,
        context: Tensor | None = None,
        start: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Return every step's hidden state h and cell c, each ``[T, H]``.

        ``start`` is each sequence's [h ; c] before its first step, zero by default. Gradients flow neither
        into it nor through the cells that are returned.
        """
        sequences = len(offsets) - 1
        context = self.bias.expand(sequences, -1) if context is None else context + self.bias
        start = table.new_zeros(sequences, 2 * self.size) if start is None else start.detach()
        run = _FusedLSTM.apply if table.is_cpu else lstm_with_torch
        return run(table.contiguous(), context.contiguous(), self.weight, start.contiguous(), ids, offsets)


class _FusedLSTM(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        table: Tensor,
        context: Tensor,
        weight: Tensor,
        start: Tensor,
        ids: np.ndarray,
        offsets: np.ndarray,
    ) -> tuple[Tensor, Tensor]:
        size, ids = weight.shape[1], ids.astype(np.int32, copy=False)
        gates, hidden, cells = (table.new_empty(len(ids), width) for width in (4 * size, size, size))
        lstm.forward(
            table.detach().numpy(), ids, context.detach().numpy(), weight.detach().T.contiguous().numpy(),
            offsets, gates.numpy(), hidden.numpy(), cells.numpy(), start.numpy(), thread_count(),
        )  # fmt: skip
        ctx.layout = ids, offsets, len(table)
        ctx.save_for_backward(weight, start, gates, hidden, cells)
        ctx.mark_non_differentiable(cells)
        ctx.set_materialize_grads(False)
        return hidden, cells

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_hidden: Tensor, _: None) -> tuple[Tensor | None, ...]:
        weight, start, gates, hidden, cells = (saved.detach() for saved in ctx.saved_tensors)
        ids, offsets, rows = ctx.layout
        lstm.backward(
            weight.numpy(), offsets, gates.numpy(), cells.numpy(), start.numpy(),
            d_hidden.contiguous().numpy(), thread_count(),
        )  # fmt: skip
        steps = np.arange(len(ids) + 1)
        d_table = embedding_bag.scatter(gates.numpy(), ids, steps[:-1], steps[1:], rows)
        d_context = embedding_bag.gather(gates.numpy(), steps.astype(np.int32), offsets[:-1], offsets[1:])
        previous, filled = hidden.roll(1, 0), np.flatnonzero(np.diff(offsets))
        previous[offsets[filled]] = start[filled, : weight.shape[1]]
        return torch.from_numpy(d_table), torch.from_numpy(d_context), gates.T @ previous, None, None, None


def lstm_with_torch(
    table: Tensor, context: Tensor, weight: Tensor, start: Tensor, ids: np.ndarray, offsets: np.ndarray
) -> tuple[Tensor, Tensor]:
    """Run the LSTM in torch operations, for a GPU: one step at a time, of the unfinished sequences."""
    lengths = np.diff(offsets)
    order = np.argsort(-lengths, kind="stable")
    context, (state, cell) = context[order], start[order].chunk(2, dim=1)
    places, states, cells = [order[:0]], [state[:0]], [cell[:0]]
    for step in range(lengths.max(initial=0)):
        active = int((lengths > step).sum())
        places.append(offsets[order[:active]] + step)
        gates = table[ids[places[-1]]] + context[:active] + state[:active] @ weight.T
        in_gate, forget_gate, candidate, out_gate = gates.chunk(4, dim=1)
        cell = forget_gate.sigmoid() * cell[:active] + in_gate.sigmoid() * candidate.tanh()
        state = out_gate.sigmoid() * cell.tanh()
        states.append(state)
        cells.append(cell.detach())
    back = np.argsort(np.concatenate(places))
    return torch.cat(states)[back], torch.cat(cells)[back]
