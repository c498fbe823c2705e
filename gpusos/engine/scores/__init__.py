"""The score matrix and its kinds.

matrix        `ScoreMatrix`, what can be asked of it, and `StoredScores`
dense         products in floating point: by GEMM, or by panels
sparse        products in fixed point, through an inverted index
approximate   the best k of a large product, from candidates
cosines       picks among those for a set of unit vectors, and works identical rows once
"""
