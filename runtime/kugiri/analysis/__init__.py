"""Queries on a full lattice: constraints and marginal probabilities."""
