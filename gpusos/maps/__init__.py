"""Maps of a collection: a graph of neighbours, its layout and its clusters, and the files that show them."""
