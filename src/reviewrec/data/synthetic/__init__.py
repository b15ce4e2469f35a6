"""This package generates synthetic shop reviews of any size, with ground truth to test models against."""

from reviewrec.data.synthetic.sample import Sample, synthetic_sample
from reviewrec.data.synthetic.truth import Change, Truth

__all__ = ["Change", "Sample", "Truth", "synthetic_sample"]
