"""MAHR as a textbook would write it: padded, dense, in double precision. The oracle for the tuned path.

It shares no code with the product, only the weights.
"""

import torch
from torch.nn import functional as F


def pad_documents(documents):
    """Word numbers [R, T] and which places hold a word."""
    longest = max([1, *map(len, documents)])
    words = torch.zeros(len(documents), longest, dtype=torch.int64)
    present = torch.zeros(len(documents), longest, dtype=torch.bool)
    for row, document in enumerate(documents):
        words[row, : len(document)] = torch.as_tensor(document, dtype=torch.int64)
        present[row, : len(document)] = True
    return words, present


def centred_conv(x, weight, bias, spare_before=False):
    """A window of even width has one word to spare: after the centre for a filter, before it for a gate."""
    width = weight.shape[2]
    before = (width - 1 + spare_before) // 2
    return F.conv1d(F.pad(x, (before, width - 1 - before)), weight.double(), bias.double())


def encode(encoder, vectors, documents):
    """Features [R, F] and the gates of the real words."""
    words, present = pad_documents(documents)
    x = (vectors.double()[words] * present[..., None]).transpose(1, 2)
    gates = torch.ones_like(x[:, :1])
    if len(encoder.gate_weight):
        logits = centred_conv(x, encoder.gate_weight.T[None], encoder.gate_bias[None], spare_before=True)
        gates = torch.sigmoid(logits)
        gates = gates * (gates >= encoder.threshold)
    activations = torch.relu(centred_conv(x * gates, encoder.weight.permute(1, 2, 0), encoder.bias))
    return (activations * present[:, None]).max(dim=2).values, gates[:, 0][present]


def attend(scores, values, readable):
    """Softmax means [Q, C] and log-sum-exps over the rows that ``readable [Q, N]`` marks, or zero."""
    any_row = readable.any(1, keepdim=True)
    masked = torch.where(readable | ~any_row, scores.double(), -torch.inf)
    return (masked.softmax(1) * any_row) @ values.double(), masked.logsumexp(1) * any_row[:, 0]


def linear(layer, x):
    return F.linear(x, layer.weight.double(), None if layer.bias is None else layer.bias.double())


def factorization_machine(machine, z):
    factors = machine.factors.double()
    interactions = torch.triu(factors @ factors.T, diagonal=1)
    return linear(machine.linear, z)[:, 0] + torch.einsum("bi,ij,bj->b", z, interactions, z)


def head(module, user, item):
    z = torch.cat([user, item], dim=1)
    output = 0 if module.parts else (user * item).sum(1)
    if "fm" in module.parts:
        output = output + factorization_machine(module.parts["fm"], z)
    if "nn" in module.parts:
        *hidden, last = (layer for layer in module.parts["nn"] if isinstance(layer, torch.nn.Linear))
        for layer in hidden:
            z = torch.relu(linear(layer, z))
        output = output + linear(last, z)[:, 0]
    return output
