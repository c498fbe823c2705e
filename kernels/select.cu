// Keeps the best k keys of dense rows, in one pass.

#include "common.cuh"
#include "best.cuh"

template <bool CLIP>
struct Floats {
    static __device__ unsigned read(float score) { return ordered(score); }
    static __device__ unsigned order(unsigned read) { return CLIP ? clipped(read) : read; }
    static __device__ int column(const float&, int place) { return place; }
};

// One block offers a row of the tile to that row's k ordered keys.
KERNEL offer_rows(const float* tile, int n, int first_column, bool clip, bool positive, Key* keys, int k) {
    __shared__ Best best;
    const float* row = tile + (Index)blockIdx.x * n;
    Key* stored = keys + (Index)blockIdx.x * k;
    load(best, stored, k, positive ? LEAST_POSITIVE_KEY : LEAST_KEY);
    // Each span is as long as all before it, so about k of its values reach the bar.
    for (int done = 0; done < n;) {
        int span = min(max(done, 16 * THREADS), n - done);
        if (clip) offer<Floats<true>>(best, row + done, span, first_column + done, k);
        else offer<Floats<false>>(best, row + done, span, first_column + done, k);
        done += span;
    }
    store(best, stored, k);
}
