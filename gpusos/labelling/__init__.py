"""What a few labels say about the rest of a collection.

`ridge.py` is the one learner. `classifying.py` uses it for any labels, and `screening.py` for a reviewer's decisions,
with `decisions.py` for their spellings, `sheet.py` for the file that holds them, `ledger.py` for their records,
`stopping.py` for when to stop, and `simulation.py` to replay a finished review.
"""
