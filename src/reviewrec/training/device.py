"""Choose the torch device, and seed its random number generators."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from reviewrec.errors import SettingsError


def find_device(name: str) -> torch.device:
    """Return the device called ``cpu``, ``cuda`` or ``cuda:N``, if this machine has it."""
    available = ["cpu"]
    if name != "cpu" and torch.cuda.is_available():
        available += ["cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if name not in available:
        raise SettingsError(f"PyTorch finds no device {name!r} here. Choose from: {', '.join(available)}.")
    return torch.device(name)


def generators_of(device: torch.device) -> list[torch.Generator]:
    """Return the random number generators that training on a device uses."""
    on_gpu = [torch.cuda.default_generators[device.index]] if device.type == "cuda" else []
    return [torch.default_generator, *on_gpu]


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch and give it its usual defaults inside the block. The caller's own are back after it."""
    on_gpu = device.type == "cuda"
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng(range(torch.cuda.device_count()) if on_gpu else []))
        stack.enter_context(torch.inference_mode(False))  # which also turns gradients on
        stack.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        if torch.get_default_device().type != "cpu":  # this slows every operation a little
            stack.enter_context(torch.device("cpu"))
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed_all(seed)
        yield
