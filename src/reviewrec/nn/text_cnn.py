"""Encode reviews with a text CNN that has a word gate."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn.functional import pad

from reviewrec.data.ragged import offsets_of, owners_of
from reviewrec.kernels import convolution, occlusion
from reviewrec.kernels.jit import thread_count
from reviewrec.kernels.simd import LANES
from reviewrec.text.vocabulary import Documents

_GATES_SAMPLED = 1024


class EncoderOutput(NamedTuple):
    """The output is one feature vector per review ``[R, F]``, and each token's detached gate ``[T]``."""

    features: Tensor
    gates: Tensor


class TextEncoder(nn.Module):
    """Encode reviews by a gated, max-pooled CNN. With word vectors x_t ``[D]``, zero past the ends:

        s_t = σ(Σ_j a_j · x_{t+j} + b_a)             the gate, over a centred window; 1 without a gate
        O   = max_t ReLU(Σ_k W_k s_{t+k} x_{t+k} + b)   ``[F]``, over a centred window; 0 for no words

    A gate below ``threshold`` is set to 0. With a gate of width 1 and ``queries [R, D]``, each review's own
    query is added to a_0, so that a word's gate can depend on the whole review.
    """

    def __init__(
        self, vector_size: int, filters: int, width: int = 3, gate_width: int = 5, threshold: float = 0.0
    ) -> None:
        super().__init__()
        self.threshold = threshold
        bound = (width * vector_size) ** -0.5
        self.weight = nn.Parameter(torch.empty(width, filters, vector_size).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.zeros(filters))
        self.gate_weight = nn.Parameter(torch.empty(gate_width, vector_size).uniform_(-bound, bound) / 4)
        self.gate_bias = nn.Parameter(torch.zeros(()))

    def forward(self, vectors: Tensor, documents: Documents, queries: Tensor | None = None) -> EncoderOutput:
        """Encode documents, given the whole vocabulary's ``vectors``."""
        return self.encode(vectors, documents, queries, fused=vectors.is_cpu)

    def encode(
        self, vectors: Tensor, documents: Documents, queries: Tensor | None = None, *, fused: bool
    ) -> EncoderOutput:
        """Encode documents with the fused CPU kernel, or else with torch operations."""
        offsets = offsets_of(documents.lengths)
        words, tokens = convolution.renumber_words(
            documents.ids, documents.starts, documents.ends, offsets, len(vectors)
        )
        vectors = vectors.index_select(0, torch.from_numpy(words).to(vectors.device))
        gate_width = len(self.gate_weight)
        centre = torch.arange(gate_width, device=vectors.device) == gate_width // 2
        logits = torch.addmm(self.gate_bias * centre, vectors, self.gate_weight.T)
        gate_rows = tokens
        if queries is not None:  # a word's logits now differ between reviews, so each token gets a row
            gate_rows = np.arange(len(tokens), dtype=tokens.dtype)
            places = owners_of(offsets) * len(words) + tokens
            table = torch.addmm(logits.T, queries, vectors.T).flatten()
            logits = table.gather(0, torch.from_numpy(places).to(vectors.device))[:, None]
        convolve = _convolve_fused if fused else _convolve_with_torch
        maxima, gates = convolve(vectors, self.weight, logits, gate_rows, tokens, offsets, self.threshold)
        return EncoderOutput(torch.relu(maxima + self.bias), gates.detach())

    def mean_gate(self, vectors: Tensor, ids: np.ndarray) -> Tensor:
        """Estimate the mean gate, with its gradient, at random positions in running text."""
        places = torch.randint(len(ids), (_GATES_SAMPLED, 1)) + torch.arange(len(self.gate_weight))
        words = torch.from_numpy(ids.take(places.numpy(), mode="wrap")).to(vectors.device, torch.int64)
        windows = vectors.index_select(0, words.flatten()).view(_GATES_SAMPLED, -1)
        return torch.sigmoid(windows @ self.gate_weight.flatten() + self.gate_bias).mean()

    @torch.no_grad()
    def word_effects(
        self, vectors: Tensor, documents: Documents, gates: Tensor, readout: Tensor
    ) -> np.ndarray:
        """Compute by occlusion what each token adds to its review's ``readout [R, F]`` · O."""
        offsets = offsets_of(documents.lengths)
        words, tokens = convolution.renumber_words(
            documents.ids, documents.starts, documents.ends, offsets, len(vectors)
        )
        table = (vectors[words] @ self.weight.flatten(0, 1).T).unflatten(1, self.weight.shape[:2])
        arrays = (each.detach().contiguous().cpu().numpy() for each in (gates, table, self.bias, readout))
        return occlusion.word_effects(tokens, offsets, *arrays)


def _convolve_fused(
    vectors: Tensor,
    weight: Tensor,
    logits: Tensor,
    gate_rows: np.ndarray,
    tokens: np.ndarray,
    offsets: np.ndarray,
    threshold: float,
) -> tuple[Tensor, Tensor]:
    _, filters, size = weight.shape
    if missing := -size % convolution.VECTOR_STEP:
        vectors = pad(vectors, (0, missing))
    weight = pad(weight, (0, missing, 0, -filters % LANES))
    maxima, gates = _FusedConvolution.apply(vectors, weight, logits, gate_rows, tokens, offsets, threshold)
    return maxima[:, :filters], gates


class _FusedConvolution(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        vectors: Tensor,
        weight: Tensor,
        logits: Tensor,
        gate_rows: np.ndarray,
        tokens: np.ndarray,
        offsets: np.ndarray,
        threshold: float,
    ) -> tuple[Tensor, Tensor]:
        (width, filters, size), reviews, threads = weight.shape, len(offsets) - 1, thread_count()
        vectors, weight = vectors.detach(), weight.detach().contiguous()
        bounds = np.append(np.searchsorted(offsets, np.arange(threads) * len(tokens) // threads), reviews)
        gate_taps = tuple(range(max(1, logits.shape[1])))  # a SIMD vector needs at least one lane
        if not logits.shape[1]:
            gates = vectors.new_ones(len(tokens))
        else:
            sums = convolution.gate(gate_rows, offsets, gate_taps, logits.detach().contiguous().numpy())
            gates = torch.from_numpy(sums).sigmoid_()
            gates = gates * (gates >= threshold) if threshold else gates
        layout, taps = (tokens, offsets, gates.numpy(), vectors.numpy()), tuple(range(width))
        columns = weight.view(width, -1, LANES, size).permute(1, 0, 3, 2).contiguous()
        tables = vectors.new_empty(min(threads, len(columns)), len(vectors) * width * LANES)
        maxima, argmax = vectors.new_empty(reviews, filters), vectors.new_empty(reviews, filters)
        convolution.forward(*layout, taps, columns.numpy(), tables.numpy(), maxima.numpy(), argmax.numpy())
        ctx.arrays = (*layout, gate_rows, gate_taps, bounds, argmax.numpy(), weight.flatten(0, 1).numpy())
        ctx.shapes, ctx.threads = (weight.shape, logits.shape, vectors.shape), threads
        ctx.mark_non_differentiable(gates)
        ctx.set_materialize_grads(False)
        return maxima, gates

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_maxima: Tensor, _: None) -> tuple[Tensor | None, ...]:
        weight_shape, logits_shape, vectors_shape = ctx.shapes
        trains_vectors = ctx.needs_input_grad[0]
        d_weight = d_maxima.new_zeros(ctx.threads, *weight_shape)
        d_logits = d_maxima.new_zeros(ctx.threads, *logits_shape)
        d_vectors = d_maxima.new_zeros(ctx.threads, *(vectors_shape if trains_vectors else (0, 0)))
        gradients = d_weight.flatten(1, 2).numpy(), d_logits.numpy(), d_vectors.numpy()
        convolution.backward(*ctx.arrays, d_maxima.contiguous().numpy(), *gradients)
        return (
            d_vectors.sum(0) if trains_vectors else None,
            d_weight.sum(0),
            d_logits.sum(0).flip(1),
            *[None] * 4,
        )


def _convolve_with_torch(
    vectors: Tensor,
    weight: Tensor,
    logits: Tensor,
    gate_rows: np.ndarray,
    tokens: np.ndarray,
    offsets: np.ndarray,
    threshold: float,
) -> tuple[Tensor, Tensor]:
    """Do the same table lookup in torch operations, for a GPU."""
    device, reviews = vectors.device, len(offsets) - 1
    words = torch.from_numpy(tokens.astype(np.int64)).to(device)
    review = torch.repeat_interleave(torch.from_numpy(np.diff(offsets)).to(device), output_size=len(words))
    position = torch.arange(len(words), device=device)

    def neighbours(at: Tensor, shift: int) -> tuple[Tensor, Tensor]:
        """Return the tokens ``shift`` positions on, and whether they are in the same review."""
        near = (at + shift).clamp(0, len(words) - 1)
        return near, (near == at + shift) & (review[near] == review[at])

    gates = vectors.new_ones(len(words))
    if logits.shape[1]:
        total, rows = vectors.new_zeros(len(words)), torch.from_numpy(gate_rows.astype(np.int64)).to(device)
        for tap, column in enumerate(logits.T):
            near, inside = neighbours(position, tap - logits.shape[1] // 2)
            total = total + column[rows[near]] * inside
        gates = torch.sigmoid(total)
        gates = gates * (gates >= threshold)

    width, filters, _ = weight.shape
    tables = vectors @ weight.mT
    maxima = vectors.new_full((reviews, filters), -torch.inf)
    if not len(words):
        return maxima, gates
    # Find each maximum's position without a graph, then compute only those again with one.
    with torch.no_grad():
        sums = vectors.new_zeros(len(words), filters)
        for tap, table in enumerate(tables):
            near, inside = neighbours(position, tap - (width - 1) // 2)
            sums.addcmul_(table[words[near]], (gates[near] * inside)[:, None])
        owner = review[:, None].expand_as(sums)
        best = maxima.scatter_reduce(0, owner, sums, "amax")
        candidates = torch.where(sums == best[review], position[:, None], len(words) - 1)
        argmax = torch.full_like(best, len(words) - 1, dtype=torch.int64)
        argmax.scatter_reduce_(0, owner, candidates, "amin")
    total = torch.zeros_like(maxima)
    for tap, table in enumerate(tables):
        near, inside = neighbours(argmax, tap - (width - 1) // 2)
        total = total + table.gather(0, words[near]) * gates[near] * inside
    return torch.where(best > -torch.inf, total, maxima), gates
