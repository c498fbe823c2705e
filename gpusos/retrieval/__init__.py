"""Search, and the choice of what is relevant but new.

A method turns one `Query` into one score for each document, on the model's device, where 0 or less is no match. It
reads rows of scores from the model, which also keeps whatever else the method builds for itself.
"""
