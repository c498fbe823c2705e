"""What stands behind `Similarity`: its `Settings` give a `Fitted` model, which answers each `Question`."""
