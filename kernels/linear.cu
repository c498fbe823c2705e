// Sparse products of rows that touch few of the columns. A block adds up one row in a hash table, so its time does not
// grow with the number of columns. Each feature has one list of postings.

#include "common.cuh"
#include "best.cuh"
#include "fixed_point.cuh"
#include "table.cuh"

// Calls add(column, term) for each term of the block's row. A warp takes one feature at a time.
template <class Add>
__device__ inline void each_term(const Index* indptr, const int* features, const float* weights, const Index* starts,
                                 const int2* postings, Add add) {
    for (Index e = indptr[blockIdx.x] + threadIdx.x / WARP; e < indptr[blockIdx.x + 1]; e += THREADS / WARP) {
        float weight = weights[e];
        for (Index p = starts[features[e]] + lane_index(), end = starts[features[e] + 1]; p < end; p += WARP) {
            int2 posting = postings[p];
            add(posting.x, term_of(weight, __int_as_float(posting.y)));
        }
    }
}

// Offers the row's positive scores to its k ordered keys.
RESIDENT_KERNEL offer_linear(const Index* indptr, const int* features, const float* weights, const Index* starts,
                             const int2* postings, int slots, Key* keys, int k) {
    extern __shared__ __align__(16) Slot table[];
    __shared__ Best best;
    Slot* const entries = table;
    load(best, keys + (Index)blockIdx.x * k, k, LEAST_POSITIVE_KEY);
    auto terms = [=](auto add) { each_term(indptr, features, weights, starts, postings, add); };
    in_passes(entries, slots, terms, [&] { offer<Slots>(best, entries, slots, 0, k); });
    store(best, keys + (Index)blockIdx.x * k, k);
}

// Lists the row's scores that reach `least`. A thread reads the slots that it clears, so the next pass need not wait.
KERNEL linear_pairs(const Index* indptr, const int* features, const float* weights, const Index* starts,
                    const int2* postings, int slots, int rows, float least, unsigned long long* counts, int4* pairs,
                    Index room) {
    extern __shared__ __align__(16) Slot table[];
    Slot* const entries = table;
    auto terms = [=](auto add) { each_term(indptr, features, weights, starts, postings, add); };
    in_passes(entries, slots, terms, [=] {
        for (int slot = threadIdx.x; slot < slots; slot += THREADS) {
            float score = score_of(entries[slot].sum);
            if (score >= least) list_pair(blockIdx.x, entries[slot].key - 1, score, rows, counts, pairs, room);
        }
    });
}
