"""Choosing a model: terms, transforms, backward elimination and MFP."""
