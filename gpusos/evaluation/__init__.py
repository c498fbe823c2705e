"""Which method finds the best neighbours, judged by labels that no method sees.

Read in this order; each file imports only those above it.

    labels        which documents are related
    measures      `evaluate`: the quality of each document's ranking, a tile at a time
    candidates    the methods that can be compared, by name
    trials        runs the methods, with the work that they share done once
    comparison    `compare`: the results, their tests of significance, and the advice that follows
    tables        a comparison in words and rounded figures
    charts        line charts in SVG
    report        a comparison as one HTML page

Apart from these, `device_check` asks whether a GPU gives the CPU's answers.
"""
