"""Learn from product reviews: who, what, stars, when, words.

The public names are listed in ``__init__.pyi``. Each is imported on first use, so that ``import reviewrec``
is instant and reading a file never loads torch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
