"""Where a network runs, and its randomness."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from reviewrec.errors import SettingsError


def find_device(name: str) -> torch.device:
    """The device called ``cpu``, ``cuda`` or ``cuda:N``, if this machine has it."""
    available = ["cpu"]
    if name != "cpu" and torch.cuda.is_available():
        available += ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if name not in available:
        raise SettingsError(f"PyTorch finds no device {name!r} here. Choose from: {', '.join(available)}.")
    return torch.device(name)


def generators_of(device: torch.device) -> list[torch.Generator]:
    """Those that training on a device draws on."""
    on_gpu = [torch.cuda.default_generators[device.index]] if device.type == "cuda" else []
    return [torch.default_generator, *on_gpu]


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch inside the block, and give the caller's random state back after it."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng(range(torch.cuda.device_count()) if on_gpu else []), torch.enable_grad():
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed_all(seed)
        yield
