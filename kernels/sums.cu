// Weighted sums of a few ranked lists, in fixed point. One block adds up one row; see `best_of_sums` in protocol.py.

#include "common.cuh"
#include "best.cuh"
#include "fixed_point.cuh"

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

// A slot of a hash table: one more than its column, or 0 if it is free; and its sum.
struct Slots {
    static __device__ Sum read(int2 slot) { return slot.y; }
    static __device__ unsigned order(Sum sum) { return ordered(score_of(sum)); }
    static __device__ int column(const int2& slot, int) { return slot.x - 1; }
};

// Adds the terms up in a hash table in shared memory, and offers the sums to the row's `places` ordered keys. If the
// columns do not fit, they are taken in several passes, by ranges of their hashes. No two columns share a hash.
KERNEL offer_sums(const int* own_columns, const float* own_scores, int own_k, float share, const int* picks,
                  const float* weights, int picked, const int* columns, const float* scores, int k, float rest,
                  int slots, Key* keys, int places) {
    constexpr int MOST_PROBES = 64;
    extern __shared__ __align__(16) int2 table[];
    __shared__ Best best;
    int2* const entries = table;
    load(best, keys + (Index)blockIdx.x * places, places, LEAST_POSITIVE_KEY);
    int shift = 32;  // a pass takes 2^shift hashes
    for (unsigned long long first = 0; first >> 32 == 0;) {
        for (int slot = threadIdx.x; slot < slots; slot += THREADS) entries[slot] = make_int2(0, 0);
        __syncthreads();
        bool is_full = false;
        each_term(own_columns, own_scores, own_k, share, picks, weights, picked, columns, scores, k, rest,
                  [=, &is_full](int column, Sum term) {
                      unsigned long long hash = column * 2654435769u - first;
                      if (hash >> shift) return;
                      int slot = hash * slots >> shift;
                      for (int probe = 0; probe < MOST_PROBES; ++probe, slot = slot + 1 < slots ? slot + 1 : 0) {
                          int held = atomicCAS(&entries[slot].x, 0, column + 1);
                          if (held == 0 || held == column + 1) return (void)atomicAdd(&entries[slot].y, term);
                      }
                      is_full = true;
                  });
        if (__syncthreads_or(is_full)) {
            --shift;
            continue;
        }
        offer<Slots>(best, entries, slots, 0, places);
        first += 1ull << shift;
    }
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
