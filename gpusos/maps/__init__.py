"""Maps of a collection: a graph of neighbours, its layout and its clusters, and the files that show them.

`links` reads the neighbours and words from a model. From those, `layouts` places the documents, `clusters` groups them
and names the groups, and `reasons` explains the links. `building` runs these as `jobs`, side by side, and gathers them
with the `documents` in an `Atlas`, from which `writing` makes each kind of file.
"""
