"""The method, written once for every device.

    vectors → score matrix → neighbour graph → profiles → score matrix → neighbours | pairs | matrix

A `ScoreMatrix` produces its rows a tile at a time, and may know a shortcut to their best k. First order is the cosines
of the input's vectors. A `Step` turns any score matrix into profiles, whose cosines are a score matrix again; so second
order is one step, third order is two, and nothing N×N exists unless it pays.

Read in this order; each file imports only those above it.

    sparse, dense   small operations on the two kinds of matrix
    locality        an order of the rows that keeps neighbours together
    workspace       a backend and a memory budget; the choice of routes and tile sizes
    scores/         the score matrix and its kinds
    transfer        users' arrays, copied to the device as unit vectors
    graph           each row's best scores
    profiles        the definitions: diagonal rules, cuts and centring
    factored        full and Pearson similarity without storing the profiles
    parts           some rows and columns of a product, as a smaller product
    filters         only the pairs that are allowed
    term_weights    what the smooth profiles of short texts weigh their terms by
    smooth          the default profile, made from the graph
    state           the settings, and a fitted model as plain values
    given_graph     a user's graph, in the form of the engine's own
    steps           one step up, fitted
    triangle        a product in blocks, each of which gives a small graph
    chunks          hands rows to other machines, or to a checkpoint
    updates         the vectors and the graph after documents come and go
"""
