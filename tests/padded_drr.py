"""DRR in plain PyTorch: padded batches, dense inputs, ``nn.LSTM`` and the full softmax.

It is the oracle for the tuned path, and its rival in ``benchmarks/drr_speed.py``. It takes a fitted model's
weights, settings, scaling, vocabulary and base rating, and uses no layer of ours.
"""

import math
import zlib
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.func import functional_call
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from tests.textbook import pad_documents

OTHER = {"user": "item", "item": "user"}


class Entity(NamedTuple):
    """Per review: ``rows``, ``steps`` and ``idle``. Per step: ``numbers``, ``waits`` and ``arrived``."""

    rows: torch.Tensor
    steps: torch.Tensor
    idle: torch.Tensor
    numbers: torch.Tensor
    waits: torch.Tensor
    arrived: torch.Tensor


class Outputs(NamedTuple):
    """A batch's loss and, for each of its ``rows``, the rating and the text's log-likelihood."""

    loss: torch.Tensor
    rows: torch.Tensor
    ratings: torch.Tensor
    text: torch.Tensor
    attention: torch.Tensor | None


def lstm(layer, input_weight, inputs):
    """``nn.LSTM`` over ``[B, T, I]``, with the product's weights."""
    module = nn.LSTM(inputs.shape[2], layer.size, batch_first=True, device="meta")
    weights = {"weight_ih_l0": input_weight, "weight_hh_l0": layer.weight, "bias_ih_l0": layer.bias}
    return functional_call(module, weights | {"bias_hh_l0": torch.zeros_like(layer.bias)}, inputs)[0]


def step_before(values, owner, steps):
    """For each review, its entity's value ``[B, T, C]`` at the step before, or zero."""
    return F.pad(values, (0, 0, 1, 0))[owner, steps]


class PaddedDRR:
    """Works on the reviews of ``history``. ``before`` keeps what each one reads of its user and its item."""

    def __init__(self, model, history):
        self.network, self.settings, self.scaling = (
            model.predictor.network,
            model.settings,
            model.predictor.scaling,
        )
        self.language, self.causal = getattr(model.predictor.network, "language", None), model.causal
        reviews, (centre, spread, *_) = history.reviews, model.predictor.scaling
        base_rating = model.predictor.base_rating.predict(
            history, history.training_pairs(np.arange(len(reviews)))
        )
        self.base_rating, self.ratings = (
            torch.tensor((values - centre) / spread).float() for values in (base_rating, reviews.ratings)
        )
        self.rated, self.ratings = ~self.ratings.isnan(), self.ratings.nan_to_num()
        documents = model.predictor.vocabulary.encode(reviews.documents(), self.settings.max_words)
        self.words, self.present = pad_documents(np.split(documents.ids, documents.ends[:-1]))
        self.vocabulary_size = len(model.predictor.vocabulary)
        self.entities, self.hashes, self.idle = {}, {}, {}
        for side, other in OTHER.items():
            days = defaultdict(lambda: defaultdict(list))
            for row, name in enumerate(reviews.frame[side]):
                days[name][int(reviews.days[row])].append(row)
            self.entities[side] = [self.entity(side, dict(sorted(own.items()))) for own in days.values()]
            mixed = (zlib.crc32(name.encode()) * 0x9E3779B97F4A7C15 for name in reviews.frame[other])
            self.hashes[side] = torch.tensor([number % 2**64 >> 32 for number in mixed])
            self.idle[side] = torch.zeros(len(reviews))
            for entity in self.entities[side]:
                self.idle[side][entity.rows] = entity.idle
        size = self.settings.state_size + (self.settings.text_size if self.language else 0)
        self.before = {side: torch.zeros(len(reviews), size) for side in OTHER}

    def entity(self, side, rows_by_day):
        scaling, days = self.scaling, list(rows_by_day)
        gaps, numbers = np.diff(days, prepend=days[0]).tolist(), []
        for position, (day, rows) in enumerate(rows_by_day.items()):
            time = (day - scaling.first_day) / (scaling.last_day - scaling.first_day + 1)
            if not self.settings.step_figures:
                numbers.append([time, gaps[position] / getattr(scaling, f"{side}_gap")])
                continue
            mean = float(self.ratings[rows].sum() / self.rated[rows].sum().clamp(min=1))
            gap, place = (math.log1p(number) / 2 - 1 for number in (gaps[position], position))
            numbers.append([2 * min(time, 1) ** 2 - 1, gap, position == 0, place, math.log(len(rows)), mean])
        rows, steps = torch.tensor([(r, s) for s, day in enumerate(days) for r in rows_by_day[day]]).T
        waits = torch.tensor([*gaps[1:], scaling.last_day - days[-1]]).double()
        arrived = torch.arange(len(days)) < len(days) - 1
        return Entity(rows, steps, torch.tensor(gaps).float()[steps], torch.tensor(numbers), waits, arrived)

    @torch.no_grad()
    def everything(self):
        """Each side's outputs for all reviews, in order, once ``before`` is up to date."""
        for _ in range(3):  # the states, then the summaries that read them, then the ratings that read both
            outputs = {side: self.batch(side, range(len(self.entities[side]))) for side in OTHER}
        return {
            side: Outputs(loss, *(part if part is None else part[rows.argsort()] for part in (rows, *rest)))
            for side, (loss, rows, *rest) in outputs.items()
        }

    def batch(self, side, members, batch_size=1):
        """The loss on some whole users, or items, with the other side held fixed."""
        network, settings, size = self.network, self.settings, self.settings.state_size
        members = [self.entities[side][member] for member in members]
        rows, steps = (torch.cat([each[part] for each in members]) for part in (0, 1))
        owner = torch.arange(len(members)).repeat_interleave(torch.tensor([len(m.rows) for m in members]))
        numbers = pad_sequence([each.numbers for each in members], batch_first=True)
        words, present = self.words[rows], self.present[rows]

        def by_day(values):
            return values.new_zeros(*numbers.shape[:2], values.shape[1]).index_put(
                (owner, steps), values, True
            )

        per_day = by_day(torch.ones(len(rows), 1))
        counts = torch.zeros(len(rows), self.vocabulary_size).scatter_add(1, words, present.float())
        bags = counts / counts.sum(1, keepdim=True).clamp(min=1).sqrt()
        hashes, encoder = self.hashes[side][rows], network.encoders[side]
        signed = (self.ratings[rows] * (2 * (hashes % 2) - 1))[:, None]
        vectors = torch.zeros(len(rows), settings.buckets).scatter(
            1, hashes[:, None] // 2 % settings.buckets, signed
        )
        sparse = by_day(vectors) @ encoder.ratings
        if settings.day_words:
            sparse = sparse + (by_day(bags) / per_day.clamp(min=1)) @ encoder.words
        states = lstm(
            encoder.lstm, encoder.gates.weight, encoder.numbers(numbers) + settings.sparse_pace * sparse
        )

        read = {each: self.before[each][rows] for each in OTHER}
        read[side], attention, implied = step_before(states, owner, steps), None, []
        if settings.day_words:
            implied.append(network.bag_rating(bags @ encoder.words))
        if self.language is None:
            content = network.content[side]
            text = (F.linear(read[side], content.weight, content.bias).log_softmax(1) * counts).sum(1)
            tokens = counts.sum()
        else:
            text, attention, summary = self.read(
                words, present, read["user"][:, :size], read["item"][:, :size]
            )
            tokens = counts.sum() + len(rows)
            implied.append(network.own_rating(summary))
            earlier = step_before(by_day(summary) / per_day.clamp(min=1), owner, steps)
            read[side] = torch.cat([read[side], earlier], 1)
        self.before[side][rows] = read[side].detach()
        if not self.causal:
            read = {each: torch.cat([read[each][:, :size], summary], 1) for each in OTHER}

        ratings = self.rate(rows, read)
        squares = [
            ((guess - self.ratings[rows]) * self.rated[rows]) ** 2
            for guess in (ratings, *(each[:, 0] for each in implied))
        ]
        arrival = self.arrivals(side, members, states[per_day[:, :, 0] > 0]).mean()
        loss = squares[0].mean() + settings.review_rating_weight * sum(each.mean() for each in squares[1:])
        loss = loss - settings.arrival_weight * arrival - settings.text_weight * text.sum() / tokens
        ratings = self.scaling.centre + self.scaling.spread * ratings
        return Outputs(loss * len(rows) / batch_size, rows, ratings, text, attention)

    def read(self, words, present, user, item):
        """Each review's log-likelihood, attention ``[N, T]`` and summary."""
        language, lengths = self.language, present.sum(1)
        words = F.pad(words.masked_fill(~present, language.edge), (1, 1), value=language.edge)
        context = language.context(torch.cat([user, item], 1)) * self.settings.text_states
        context = context[:, None].expand(-1, words.shape[1] - 1, -1)
        vectors = F.dropout(language.vectors, self.settings.word_dropout, self.network.training)
        inputs = F.embedding(words[:, :-1], vectors)
        inputs = torch.cat([inputs, 0.1 * context], 2)
        states = lstm(
            language.lstm, torch.cat([language.word_gates.weight, language.context_gates.weight], 1), inputs
        )
        real = torch.arange(states.shape[1]) <= lengths[:, None]
        read = torch.cat([states, context], 2) if self.settings.shortcut else states
        logits = F.linear(read[real], language.softmax.weight, language.softmax.bias)
        surprise = F.cross_entropy(logits, words[:, 1:][real], reduction="none")
        states = states[:, 1:]
        scores = (language.content(states).tanh() * language.gate(states).sigmoid()) @ language.query
        attention = scores.masked_fill(~present, -1e9).softmax(1) * present
        text = -torch.zeros(real.shape).masked_scatter(real, surprise).sum(1)
        return text, attention, (attention[:, :, None] * states).sum(1)

    def rate(self, rows, read):
        network, parts = self.network, list(read.values())
        if self.language is not None:
            parts = [network.joins[side](read[side]) for side in OTHER]
        if self.settings.step_figures:
            parts += [*(self.idle[side][rows].log1p() / 2 - 1 for side in OTHER), self.base_rating[rows]]
        z, factors = torch.column_stack(parts), network.head.factors
        output = network.head.linear(z)[:, 0] + (z @ torch.triu(factors @ factors.T, 1) * z).sum(1)
        return self.settings.residual * self.base_rating[rows] + network.pace * output

    def arrivals(self, side, members, states):
        """Each step's log-likelihood of the wait that follows it."""
        layers = self.network.arrivals[side]
        rate, shape = layers.output(layers.hidden(states).tanh()).double().T
        shape = 0.1 + 1.8 * shape.sigmoid() if self.settings.arrivals != "exponential" else 1
        waits, arrived = (torch.cat([each[part] for each in members]) for part in (4, 5))
        before, after = (
            -((F.softplus(rate) * days.clamp(min=1e-300)) ** shape) for days in (waits - 1, waits)
        )
        if self.settings.arrivals == "log-logistic":
            before, after = -(1 - before).log(), -(1 - after).log()
        ended = before + torch.log1p(-(after - before).clamp(max=-1e-12).exp())
        return torch.where(arrived, ended, after).float()
