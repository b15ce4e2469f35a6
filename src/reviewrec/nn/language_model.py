"""Model a review's text, given states from before its day: as a bag of words, or with an LSTM."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from reviewrec.data.history import Windows
from reviewrec.data.ragged import offsets_of, owners_of, ranges
from reviewrec.nn.bag_of_words import sum_words
from reviewrec.nn.heads import Dropout
from reviewrec.nn.pooling import pool
from reviewrec.nn.recurrent import RaggedLSTM
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents

_LOGITS_AT_ONCE = 2**18  # so that a block stays in the processor's cache
_CONTEXT_SCALE = 0.1  # c is the same at every word, and unscaled it drives the gates into saturation


class WordSoftmax(nn.Module):
    """Compute P(word | s) = softmax(R s + b) over V words. It starts as the unigram model of ``counts``."""

    def __init__(self, size: int, counts: Tensor) -> None:
        super().__init__()
        self.unigram: Tensor
        self.register_buffer("unigram", (counts + 1) / (counts + 1).sum())
        self.weight = nn.Parameter(torch.zeros(len(counts), size))
        self.bias = nn.Parameter(self.unigram.log())

    def forward(self, states: Tensor) -> Tensor:
        """Compute the logits ``[B, V]``."""
        return torch.addmm(self.bias, states, self.weight.T)

    def bag_likelihood(self, states: Tensor, documents: Documents, samples: int = 0) -> Tensor:
        """Compute the log-likelihood of each document's words, all drawn from its one state."""
        sums = sum_words(torch.column_stack([self.weight, self.bias]), documents)
        logits = torch.linalg.vecdot(sums[:, :-1], states) + sums[:, -1]
        return logits - states.new_tensor(documents.lengths) * self._log_normalizer(states, samples)[0]

    def likelihood(self, states: Tensor, words: Tensor, samples: int = 0) -> Tensor:
        """Compute the log-likelihood of one word per state, by sampled softmax if ``samples``."""
        weight, bias = self.weight, self.bias
        logits = torch.linalg.vecdot(weight.index_select(0, words), states) + bias.index_select(0, words)
        total, rare = self._log_normalizer(states, samples)
        if not len(rare):
            return logits - total
        # A rare word joins its own sum. Otherwise raising it would cost nothing whenever it is not drawn.
        is_rare = torch.zeros_like(self.bias, dtype=torch.bool).index_fill_(0, rare, True)[words]
        return logits - torch.where(is_rare, torch.logaddexp(total, logits), total)

    def _log_normalizer(self, states: Tensor, samples: int) -> tuple[Tensor, Tensor]:
        """Return the softmax's log normaliser for each state, and the words whose part is estimated.

        With ``samples``, that many of the commonest words are added exactly, and as many of the others are
        drawn, with importance weights.
        """
        weight, bias = self.weight, self.bias
        if not 0 < 2 * samples < len(bias):
            return _log_sum_exp(states, weight, bias), bias.new_zeros(0)
        common, rare = self.unigram.argsort(descending=True, stable=True).split(
            [samples, len(bias) - samples]
        )
        proposal = self.unigram[rare] / self.unigram[rare].sum()
        drawn = torch.multinomial(proposal, samples, replacement=True)
        chosen = torch.cat([common, rare[drawn]])
        shifted = bias[chosen] - nn.functional.pad((samples * proposal[drawn]).log(), (samples, 0))
        return _log_sum_exp(states, weight[chosen], shifted), rare


def _log_sum_exp(states: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Compute log Σ_v exp(weight_v · state + bias_v) for each state."""
    blocks = states.split(max(1, _LOGITS_AT_ONCE // len(bias)))
    return torch.cat([_LogSumExp.apply(torch.addmm(bias, block, weight.T)) for block in blocks])


class _LogSumExp(torch.autograd.Function):
    """Compute ``logsumexp`` over rows by way of the fused softmax, which is its gradient too."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor) -> Tensor:
        probabilities = logits.softmax(1)
        ctx.save_for_backward(probabilities)
        return logits.amax(1) - probabilities.amax(1).log()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_total: Tensor) -> Tensor:
        return ctx.saved_tensors[0].mul_(d_total[:, None])


class TokenStates(NamedTuple):
    """These are N reviews' LSTM ``states [T, S]``, the word that follows each, and each review's start.

    A review of n words has n + 1 states: one before any word, and one after each. ``shortcut [N, C]`` is what
    the softmax reads of each review's user and item.
    """

    states: Tensor
    next_words: Tensor
    offsets: np.ndarray
    shortcut: Tensor

    def softmax_inputs(self, places: np.ndarray | None = None) -> Tensor:
        """Join the states, all or some, with their shortcuts, as ``[T, S + C]``."""
        states, review = self.states, owners_of(self.offsets)
        if places is not None:
            states = states.index_select(0, torch.as_tensor(places, device=states.device))
            review = review[places]
        return torch.cat(
            [states, self.shortcut.index_select(0, torch.as_tensor(review, device=states.device))], dim=1
        )

    @property
    def words(self) -> Windows:
        """Return one window per review, over its states that follow a word."""
        starts = self.offsets[:-1]
        return Windows(np.arange(self.offsets[-1]), self.offsets, np.arange(len(starts)), starts, starts + 1)


class LanguageModel(nn.Module):
    """This conditional LSTM language model pools its states by gated attention.

        c = W_1 h_user + W_2 h_item,  s_j = LSTM([w_j ; c], s_{j-1})      ``[H]``, ``[S]``
        P(w_{j+1}) = softmax(R s_j + b), or with ``shortcut`` softmax(R [s_j ; c] + b)
        α_j = softmax_j(qᵀ(tanh(M_1 s_j + b_1) ⊙ σ(M_2 s_j + b_2))),  s̄ = Σ α_j s_j

    One more token id, ``edge``, stands before a review's first word and after its last.
    """

    def __init__(
        self,
        vectors: Tensor,
        counts: Tensor,
        state_size: int,
        size: int,
        attention: int,
        dropout: float,
        shortcut: bool,
    ) -> None:
        super().__init__()
        self.edge = len(vectors)
        self.vectors = nn.Parameter(nn.functional.pad(vectors, (0, 0, 0, 1)))
        self.word_gates = nn.Linear(vectors.shape[1], 4 * size, bias=False)
        self.context = nn.Linear(2 * state_size, state_size, bias=False)
        self.context_gates = nn.Linear(state_size, 4 * size, bias=False)
        nn.init.zeros_(self.context_gates.weight)
        self.lstm = RaggedLSTM(size)
        self.shortcut_size = shortcut * state_size
        self.softmax = WordSoftmax(size + self.shortcut_size, counts)
        self.content, self.gate = nn.Linear(size, attention), nn.Linear(size, attention)
        self.query = nn.Parameter(torch.zeros(attention))
        self.dropout = Dropout(dropout)

    def encode(self, documents: Documents, user: Tensor, item: Tensor) -> TokenStates:
        """Run the LSTM over each document, conditioned on its user's and its item's state."""
        offsets = offsets_of(documents.lengths + 1)
        words = np.full(offsets[-1], self.edge, dtype=np.int32)
        words[ranges(offsets[:-1] + 1, offsets[1:])[0]] = documents.ids[
            ranges(documents.starts, documents.ends)[0]
        ]
        # Only the words that occur are projected.
        occurs = np.bincount(words, minlength=1) > 0
        vectors = self.vectors.index_select(0, torch.as_tensor(np.flatnonzero(occurs), device=user.device))
        table = self.word_gates(self.dropout(vectors))
        gates, shortcut = self._context(user, item)
        states, _ = self.lstm(table, (np.cumsum(occurs) - 1)[words], offsets, gates)
        return TokenStates(
            states, torch.as_tensor(np.roll(words, -1), device=user.device).long(), offsets, shortcut
        )

    def scores(self, tokens: TokenStates) -> Tensor:
        """Compute each state's attention score before the softmax, ``[T]``."""
        content, gate = self.content(tokens.states), self.gate(tokens.states)
        # This is tanh, at a third of the cost of torch's own.
        return ((2 * torch.sigmoid(2 * content) - 1) * gate.sigmoid()) @ self.query

    def summarize(self, tokens: TokenStates) -> Tensor:
        """Pool the states that follow a word into s̄ ``[N, S]``; zero for a review without words."""
        return pool(self.scores(tokens), tokens.states, tokens.words).mean

    def attention(self, tokens: TokenStates) -> Tensor:
        """Compute α for each word, review after review."""
        scores, offsets = self.scores(tokens), tokens.offsets
        log_normalizer = pool(scores, scores[:, None], tokens.words).log_normalizer
        places, word_offsets = ranges(offsets[:-1] + 1, offsets[1:])
        return (scores[places] - log_normalizer[owners_of(word_offsets)]).exp()

    def generate(
        self, user: Tensor, item: Tensor, max_words: int, temperature: float, rng: np.random.Generator
    ) -> Documents:
        """Sample a review for each pair of states, in known words only."""
        table, (gates, shortcut) = self.word_gates(self.vectors), self._context(user, item)
        generated = np.full((len(user), max_words + 1), self.edge, dtype=np.int32)
        active, state = np.arange(len(user)), None
        for place in range(max_words):
            hidden, cells = self.lstm(
                table, generated[active, place], np.arange(len(active) + 1), gates[active], state
            )
            logits = self.softmax(torch.cat([hidden, shortcut[active]], dim=1)) / temperature
            logits[:, UNKNOWN_WORD] = -torch.inf
            totals = logits.softmax(1).cumsum(1)
            draws = totals.new_tensor(1 - rng.random((len(active), 1))) * totals[:, -1:]
            generated[active, place + 1] = words = torch.searchsorted(totals, draws)[:, 0].cpu().numpy()
            active, state = active[words != self.edge], torch.cat([hidden, cells], dim=1)[words != self.edge]
            if not len(active):
                break
        return Documents.from_lengths(generated[generated != self.edge], (generated != self.edge).sum(axis=1))

    def _context(self, user: Tensor, item: Tensor) -> tuple[Tensor, Tensor]:
        """Return what c adds to the LSTM's gates, and what the softmax reads of it."""
        context = self.context(torch.cat([user, item], dim=1))
        return self.context_gates(_CONTEXT_SCALE * context), context[:, : self.shortcut_size]
