"""From what users give to what the engine takes.

`arrays` recognises a matrix, `vectorizing` makes one from texts, and `placing` copies it to the device as unit vectors.
An `Intake` remembers how that was done for the collection, and does the same for new documents.
"""
