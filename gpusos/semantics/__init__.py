"""Vectorizers that learn which terms go together. They compute on a backend, unlike those of `vectors`."""
