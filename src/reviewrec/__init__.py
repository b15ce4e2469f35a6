"""Learn from product reviews: who, what, stars, when, words.

The public names are listed in ``__init__.pyi``. Each is imported on first use, so that ``import reviewrec``
is instant and reading a file never loads torch.
"""

from typing import Any

import lazy_loader

from reviewrec.threads import configure_threads

_import_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in __all__:
        configure_threads()
    return _import_public(name)
