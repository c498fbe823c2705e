"""Maps of a collection: a graph of neighbours, its layout and its clusters, and the files that show them.

`survey` asks a model for what maps need. From that, `layouts` places the documents, `clusters` groups them and `names`
names the groups; `reasons` explains the links. `building` runs these as `jobs`, side by side, and gathers them with the
`documents` in an `Atlas`, from which `writing` makes each kind of file.
"""
