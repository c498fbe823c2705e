"""Which method finds the best neighbours, judged by labels that no method sees.

Read in this order; each file imports only those above it.

    labels        which documents are related
    ranking       where the related documents stand in each row of a tile
    measures      `evaluate`: the quality of each document's ranking, a tile at a time
    candidates    the methods that can be compared, by name
    connectivity  the pieces into which a cut breaks the collection
    shared_svd    LSA under every rank rule from one decomposition
    trials        runs the methods, with the work that they share done once
    significance  Wilcoxon's, Holm's and Friedman's procedures
    comparison    `compare`: the results, and the advice that follows from them
    tables        a comparison in words and rounded figures
    charts        line charts in SVG
    report        a comparison as one HTML page
"""
