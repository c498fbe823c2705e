"""The errors that users' calls can raise."""


class NotFittedError(ValueError, AttributeError):
    """A model or a vectorizer was used before `fit`. It is of both kinds, as in scikit-learn."""

    def __init__(self, unfitted: object) -> None:
        super().__init__(f"this {type(unfitted).__name__} is not fitted yet: call fit first")
