// Dense tiles in other forms: transposed, compacted, summed, and as half-precision operands.

#include <cuda_fp16.h>

#include "common.cuh"

// One block transposes a 32 x 32 square of the tile's columns first .. first + width, through shared memory so that
// both reads and writes are contiguous.
KERNEL transpose(const float* tile, int rows, Index stride, int first, int width, float* out) {
    __shared__ float square[WARP][WARP + 1];  // the padding puts a column's values in different banks
    int across = (width + WARP - 1) / WARP, lane = lane_index();
    int top = blockIdx.x / across * WARP, left = blockIdx.x % across * WARP;
    for (int i = threadIdx.x / WARP; i < WARP; i += THREADS / WARP)
        if (top + i < rows && left + lane < width) square[i][lane] = tile[(top + i) * stride + first + left + lane];
    __syncthreads();
    for (int i = threadIdx.x / WARP; i < WARP; i += THREADS / WARP)
        if (left + i < width && top + lane < rows) out[(Index)(left + i) * rows + top + lane] = square[lane][i];
}

// One warp walks one of a row's `pieces`, each of `length` columns, and calls keep(place, column, value) on the values
// that are at least the row's `least` and not zero. Returns how many there are.
template <class Keep>
__device__ inline int walk_piece(const float* tile, int n, const float* least, int pieces, int length, Keep keep) {
    Index row = warp_index() / pieces;
    int first = warp_index() % pieces * length, end = min(first + length, n), count = 0;
    unsigned bar = ordered(least[row]);
    for (int start = first; start < end; start += WARP) {
        int column = start + lane_index();
        float value = column < end ? tile[row * n + column] : 0.f;
        bool kept = ordered(value) >= bar && ordered(value) != ordered(0.f);
        unsigned votes = __ballot_sync(ALL_LANES, kept);
        if (kept) keep(count + votes_before(votes), column, value);
        count += __popc(votes);
    }
    return count;
}

KERNEL count_kept(const float* tile, Index rows, int n, const float* least, int pieces, int length, int* counts) {
    if (warp_index() >= rows * pieces) return;
    int count = walk_piece(tile, n, least, pieces, length, [](int, int, float) {});
    if (lane_index() == 0) counts[warp_index()] = count;
}

KERNEL copy_kept(const float* tile, Index rows, int n, const float* least, int pieces, int length, const Index* starts,
                 int* columns, float* values) {
    if (warp_index() >= rows * pieces) return;
    Index start = starts[warp_index()];
    if (start == starts[warp_index() + 1]) return;
    walk_piece(tile, n, least, pieces, length, [=](int place, int column, float value) {
        columns[start + place] = column;
        values[start + place] = value;
    });
}

// One warp adds up a row's values, and their squares.
KERNEL moments(const float* tile, Index rows, int n, double* sums, double* squares) {
    Index row = warp_index();
    if (row >= rows) return;
    double sum = 0, square = 0;
#pragma unroll 4
    for (int j = lane_index(); j < n; j += WARP) {
        double value = tile[row * n + j];
        sum += value, square += value * value;
    }
    sum = warp_sum(sum), square = warp_sum(square);
    if (lane_index() == 0) sums[row] = sum, squares[row] = square;
}

// One thread scales one value of the columns first .. first + width, and writes it to each of its row's `parts`, which
// are padded with zeros to `padded` columns. Part `low_part` gets what rounding lost, the others the rounded value.
KERNEL to_halves(const float* matrix, Index rows, Index stride, int first, int width, int padded, float scale,
                 int parts, int low_part, __half* halves) {
    Index row = thread_index() / padded;
    int column = thread_index() - row * padded;
    if (row >= rows) return;
    float value = column < width ? matrix[row * stride + first + column] * scale : 0.f;
    __half high = __float2half_rn(value), low = __float2half_rn(value - __half2float(high));
    for (int part = 0; part < parts; ++part)
        halves[(row * parts + part) * padded + column] = part == low_part ? low : high;
}
