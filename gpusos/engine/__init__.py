"""The method, written once for every device.

A similarity matrix is a `Rows`: something that produces its rows a tile at a time, and may know a shortcut to their
best `k`. First order is the cosine of the input's rows. A `Step` turns any `Rows` into profiles and gives their
cosines, which are `Rows` again; so second order is one step, third order is two, and nothing N×N exists unless it pays.

Read in this order; each file imports only those above it.

    sparse, dense   small operations on the two kinds of matrix
    profiles        the definitions: diagonal rules, cuts and centring
    state           a fitted model as plain values
    planner         routes and tile sizes, from counts alone
    workspace       a backend, a memory budget, and the map over tiles
    rows            `Rows`, and its three consumers: top, fill and pairs
    stored          `Rows` that are held
    blocks          `Rows` that come in blocks, of which one triangle is enough
    products        `left @ right.T` in floating point: by GEMM, or by panels
    lists           the right side of a sparse product
    heads           its high scores, from a small part of the work
    fixed_point     `left @ right.T` of sparse rows, with the same bits everywhere
    copies          identical rows, worked once
    cosines         picks among those for a set of unit vectors
    thresholds      the global, hybrid and mean thresholds
    unstored        profiles that are made again whenever they are read
    factored, gram  full and Pearson similarity without storing the profiles: of sparse vectors, and of dense ones
    steps           one step up, fitted
    chunks          hands rows to other machines, or to a checkpoint
    model           first order and its steps, for the collection and for new documents
    answers         neighbours and pairs, without the document itself
"""
