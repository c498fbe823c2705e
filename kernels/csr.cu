// Work on compressed rows, one warp to a row.

#include "common.cuh"

// One lane adds the squares, because their order is part of the result.
KERNEL unit_rows(const Index* indptr, const float* data, Index rows, float* out) {
    Index row = warp_index();
    if (row >= rows) return;
    Index first = indptr[row], end = indptr[row + 1];
    double squares = 0;
    if (lane_index() == 0)
        for (Index e = first; e < end; ++e) squares += (double)data[e] * data[e];  // exact products: fusing is harmless
    double length = sqrt(__shfl_sync(ALL_LANES, squares, 0));
    for (Index e = first + lane_index(); e < end; e += WARP) out[e] = length > 0 ? (float)(data[e] / length) : 0.f;
}

// The rows are cut into bands of `band`. A list holds the entries of one feature in one band.
__device__ inline Index list_of(Index row, int feature, int band, int width) { return row / band * width + feature; }

KERNEL count_postings(const Index* indptr, const int* features, Index rows, int width, int band, int* counts) {
    Index row = warp_index();
    if (row >= rows) return;
    for (Index e = indptr[row] + lane_index(); e < indptr[row + 1]; e += WARP)
        atomicAdd(&counts[list_of(row, features[e], band, width)], 1);
}

// Writes (row within the band, weight's bits), in no fixed order within a list, and counts `counts` down to zero.
KERNEL fill_postings(const Index* indptr, const int* features, const float* weights, Index rows, int width, int band,
                     const Index* starts, int* counts, int2* postings) {
    Index row = warp_index();
    if (row >= rows) return;
    for (Index e = indptr[row] + lane_index(); e < indptr[row + 1]; e += WARP) {
        Index list = list_of(row, features[e], band, width);
        postings[starts[list + 1] - atomicSub(&counts[list], 1)] = make_int2(row % band, __float_as_int(weights[e]));
    }
}

// One warp computes a strip of 128 columns in one row of sparse @ dense. All rows of a strip come before the next
// strip, so that its part of the dense operand stays in the cache.
KERNEL sparse_times_dense(const Index* indptr, const int* features, const float* weights, Index rows,
                          const float* dense, int n, float* out) {
    constexpr int EACH = 4;   // columns to a lane
    constexpr int RUN = 256;  // terms added apart from the total, so that long rows lose few digits
    Index row = warp_index() % rows, first = warp_index() / rows * (EACH * WARP) + lane_index();
    if (first >= n) return;
    float total[EACH] = {};
    for (Index start = indptr[row], end = indptr[row + 1]; start < end; start += RUN) {
        float run[EACH] = {};
        Index stop = min(start + RUN, end);
#pragma unroll 4
        for (Index e = start; e < stop; ++e) {
            const float* source = dense + (Index)features[e] * n + first;
            float weight = weights[e];
#pragma unroll
            for (int c = 0; c < EACH; ++c)
                if (first + c * WARP < n) run[c] = fmaf(weight, source[c * WARP], run[c]);
        }
#pragma unroll
        for (int c = 0; c < EACH; ++c) total[c] += run[c];
    }
#pragma unroll
    for (int c = 0; c < EACH; ++c)
        if (first + c * WARP < n) out[row * n + first + c * WARP] = total[c];
}
