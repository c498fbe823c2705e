// Sparse products in fixed point. A block adds up one row of the product in shared memory, a band of columns at a
// time, where integer atomics are fast. The right operand comes as the postings that csr.cu builds.

#include "common.cuh"
#include "best.cuh"
#include "fixed_point.cuh"

struct Sums {
    static __device__ Sum read(Sum sum) { return sum; }
    static __device__ unsigned order(Sum sum) { return ordered(score_of(sum)); }
    static __device__ int column(const Sum&, int place) { return place; }
};

// Sets sums[0..n) to one row times the band that follows `done` columns. Warps take the row's features as they
// come free, because lists differ widely in length. `sums` is 16-byte aligned, and padded to a multiple of that.
__device__ inline void accumulate(Sum* sums, int n, const int* features, const float* weights, int length,
                                  const Index* starts, const int2* postings, const int* lists, int done, int band,
                                  bool has_bands) {
    __shared__ int next;
    for (int q = threadIdx.x; q * (int)sizeof(int4) < n * (int)sizeof(Sum); q += THREADS)
        reinterpret_cast<int4*>(sums)[q] = make_int4(0, 0, 0, 0);
    if (threadIdx.x == 0) next = THREADS / WARP;
    __syncthreads();
    for (int e = threadIdx.x / WARP; e < length;) {
        const Index* bounds = starts + list_of(lists, features[e], done / band);
        float weight = weights[e];
        const int2* list = postings + bounds[0];
        int size = bounds[1] - bounds[0];
        auto add = [=](int2 posting) {
            add_atomically(&sums[posting.x - done], term_of(weight, __int_as_float(posting.y)));
        };
        if (has_bands && lists[features[e] + 1] - lists[features[e]] == 1) {  // it has the other bands' postings too
#pragma unroll 1
            for (int p = lane_index(); p < size; p += WARP) {
                int2 posting = list[p];
                if ((unsigned)(posting.x - done) < band) add(posting);
            }
        } else {
#pragma unroll 4
            for (int p = lane_index(); p < size; p += WARP) add(list[p]);
        }
        if (lane_index() == 0) e = atomicAdd(&next, 1);
        e = __shfl_sync(ALL_LANES, e, 0);
    }
    __syncthreads();
}

// One block offers the positive scores of one row to that row's k ordered keys.
RESIDENT_KERNEL offer_product(const Index* indptr, const int* features, const float* weights, const Index* starts,
                              const int2* postings, const int* lists, int n, int band, Key* keys, int k) {
    extern __shared__ __align__(16) Sum sums[];
    __shared__ Best best;
    __shared__ volatile Index first;  // these are read once a band, and registers are scarce
    __shared__ volatile int length;
    if (indptr[blockIdx.x] == indptr[blockIdx.x + 1]) return;
    if (threadIdx.x == 0) first = indptr[blockIdx.x], length = indptr[blockIdx.x + 1] - indptr[blockIdx.x];
    load(best, keys + (Index)blockIdx.x * k, k, LEAST_POSITIVE_KEY);
    for (int done = 0; done < n; done += band) {
        int span = min(band, n - done);
        accumulate(sums, span, features + first, weights + first, length, starts, postings, lists, done, band,
                   band < n);
        offer<Sums>(best, sums, span, done, k);
    }
    store(best, keys + (Index)blockIdx.x * k, k);
}

// One block writes one band of one row. All rows of a band come before the next band, whose postings differ.
RESIDENT_KERNEL product_tile(const Index* indptr, const int* features, const float* weights, const Index* starts,
                             const int2* postings, const int* lists, int n, int band, int rows, float* tile) {
    extern __shared__ __align__(16) Sum sums[];
    Index row = blockIdx.x % rows, bands_before = blockIdx.x / rows, first = indptr[row];
    int done = bands_before * band, span = min(band, n - done);
    accumulate(sums, span, features + first, weights + first, indptr[row + 1] - first, starts, postings, lists,
               done, band, band < n);
    for (int j = threadIdx.x; j < span; j += THREADS) tile[row * n + done + j] = score_of(sums[j]);
}

// One block lists the scores of one band of one row that reach `least`.
RESIDENT_KERNEL product_pairs(const Index* indptr, const int* features, const float* weights, const Index* starts,
                              const int2* postings, const int* lists, int n, int band, int rows, float least,
                              unsigned long long* counts, int4* pairs, Index room) {
    extern __shared__ __align__(16) Sum sums[];
    Index row = blockIdx.x % rows, bands_before = blockIdx.x / rows, first = indptr[row];
    int done = bands_before * band, span = min(band, n - done);
    accumulate(sums, span, features + first, weights + first, indptr[row + 1] - first, starts, postings, lists,
               done, band, band < n);
    for (int j = threadIdx.x; j < span; j += THREADS) {
        float score = score_of(sums[j]);
        if (score >= least) list_pair(row, done + j, score, rows, counts, pairs, room);
    }
}

// One warp scores one pair, looking each feature of the left row up in the right row, whose features are sorted.
KERNEL pair_scores(const Index* left_indptr, const int* left_features, const float* left_weights,
                   const Index* right_indptr, const int* right_features, const float* right_weights, const int* rows,
                   const int* columns, Index pairs, float* scores) {
    Index pair = warp_index();
    if (pair >= pairs) return;
    Index first = right_indptr[columns[pair]], end = left_indptr[rows[pair] + 1];
    int length = right_indptr[columns[pair] + 1] - first;
    Sum sum = 0;
    for (Index e = left_indptr[rows[pair]] + lane_index(); e < end; e += WARP) {
        int place = count_below(right_features + first, length, left_features[e]);
        if (place < length && right_features[first + place] == left_features[e])
            sum += term_of(left_weights[e], right_weights[first + place]);
    }
    sum = warp_sum(sum);
    if (lane_index() == 0) scores[pair] = score_of(sum);
}
