// Weighted sums of a few ranked lists, in fixed point. One block adds up one row; see `best_of_sums` in protocol.py.

#include "common.cuh"
#include "best.cuh"
#include "fixed_point.cuh"
#include "table.cuh"

// Calls add(column, term) for each positive term of the block's row. A warp takes one list at a time.
template <class Add>
__device__ inline void each_term(const int* own_columns, const float* own_scores, int own_k, float share,
                                 const int* picks, const float* weights, int picked, const int* columns,
                                 const float* scores, int k, float rest, Add add) {
    Index row = blockIdx.x;
    for (int list = threadIdx.x / WARP; list <= picked; list += THREADS / WARP) {
        bool is_own = list == picked;
        float weight = is_own ? share : __fmul_rn(rest, weights[row * picked + list]);
        if (!(weight > 0)) continue;
        Index first = is_own ? row * own_k : (Index)picks[row * picked + list] * k;
        for (int j = lane_index(); j < (is_own ? own_k : k); j += WARP) {
            Sum term = term_of(weight, (is_own ? own_scores : scores)[first + j]);
            if (term > 0) add((is_own ? own_columns : columns)[first + j], term);
        }
    }
}

// Adds the terms up in a hash table, and offers the sums to the row's `places` ordered keys.
KERNEL offer_sums(const int* own_columns, const float* own_scores, int own_k, float share, const int* picks,
                  const float* weights, int picked, const int* columns, const float* scores, int k, float rest,
                  int slots, Key* keys, int places) {
    extern __shared__ __align__(16) Slot table[];
    __shared__ Best best;
    Slot* const entries = table;
    load(best, keys + (Index)blockIdx.x * places, places, LEAST_POSITIVE_KEY);
    auto terms = [=](auto add) {
        each_term(own_columns, own_scores, own_k, share, picks, weights, picked, columns, scores, k, rest, add);
    };
    in_passes(entries, slots, terms, [&] { offer<Slots>(best, entries, slots, 0, places); });
    store(best, keys + (Index)blockIdx.x * places, places);
}

// For more places than a block can select: adds the terms up in the row of a tile of n columns, which starts as zeros.
KERNEL sums_tile(const int* own_columns, const float* own_scores, int own_k, float share, const int* picks,
                 const float* weights, int picked, const int* columns, const float* scores, int k, float rest, int n,
                 float* tile) {
    Sum* sums = reinterpret_cast<Sum*>(tile) + (Index)blockIdx.x * n;
    each_term(own_columns, own_scores, own_k, share, picks, weights, picked, columns, scores, k, rest,
              [=](int column, Sum term) { atomicAdd(&sums[column], term); });
    __syncthreads();
    for (int j = threadIdx.x; j < n; j += THREADS) sums[j] = __float_as_int(score_of(sums[j]));
}
