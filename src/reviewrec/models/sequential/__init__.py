"""This package holds what the sequential models, DRR and RRN, share: settings, inputs and a base class."""
