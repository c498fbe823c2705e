// Selection for any k, by counting the values' digits from the most significant down.

#include "common.cuh"

// The k-th largest of word_at(0..n), found by a whole block. Unless `exact`, it may stop at any word that the
// k largest reach and no other does.
template <class Word, class WordAt>
__device__ inline Word kth_largest(WordAt word_at, int n, int k, bool exact) {
    __shared__ int bins[256];
    __shared__ int digit, wanted;
    Word prefix = 0, known = 0;
    for (int shift = 8 * sizeof(Word) - 8; shift >= 0; shift -= 8) {
        for (int b = threadIdx.x; b < 256; b += THREADS) bins[b] = 0;
        __syncthreads();
        for (int j = threadIdx.x; j < n; j += THREADS) {
            Word word = word_at(j);
            if ((word & known) == prefix) atomicAdd(&bins[word >> shift & 255], 1);
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            int b = 255;
            for (; b > 0 && bins[b] < k; --b) k -= bins[b];
            digit = b;
            wanted = k;
        }
        __syncthreads();
        prefix |= (Word)digit << shift;
        known |= (Word)255 << shift;
        bool settled = !exact && bins[digit] == wanted;
        __syncthreads();
        if (settled) break;
    }
    return prefix;
}

// One block finds the k-th largest value of a row, for k from 1 to n.
KERNEL kth_of_rows(const float* tile, int n, int k, float* values) {
    const float* row = tile + (Index)blockIdx.x * n;
    unsigned order = kth_largest<unsigned>([=](int j) { return ordered(row[j]); }, n, k, true);
    if (threadIdx.x == 0) values[blockIdx.x] = unordered(order);
}

// One block offers a row of the tile to that row's k keys, which are in no order before or after.
KERNEL offer_rows_unordered(const float* tile, int n, int first_column, bool clip, bool positive, Key* keys, int k) {
    __shared__ int count;
    const float* row = tile + (Index)blockIdx.x * n;
    Key* stored = keys + (Index)blockIdx.x * k;
    auto offered = [=](int j) {
        Key key = key_of(clip ? clipped(ordered(row[j])) : ordered(row[j]), first_column + j);
        return positive && key < LEAST_POSITIVE_KEY ? Key(0) : key;
    };
    if (threadIdx.x == 0) count = 0;
    Key bar = kth_largest<Key>([=](int j) { return j < k ? stored[j] : offered(j - k); }, k + n, k, false);
    if (bar == 0) bar = LEAST_KEY;

    // Stored keys move only to places that have been read. Keys never become fewer, so no stale one is left.
    for (int start = 0; start < k; start += THREADS) {
        int j = start + threadIdx.x;
        Key key = j < k ? stored[j] : 0;
        __syncthreads();
        if (key >= bar) stored[atomicAdd(&count, 1)] = key;
    }
    for (int j = threadIdx.x; j < n; j += THREADS) {
        Key key = offered(j);
        if (key >= bar) stored[atomicAdd(&count, 1)] = key;
    }
}

// Counts the positive values that start with the `known` bits `prefix` by their next `bits` bits, at most 12.
// Blocks share the values among them.
KERNEL histogram(const float* values, Index n, unsigned prefix, int known, int bits, unsigned long long* counts) {
    __shared__ unsigned bins[1 << 12];
    for (int b = threadIdx.x; b < 1 << bits; b += THREADS) bins[b] = 0;
    __syncthreads();
#pragma unroll 4
    for (Index j = thread_index(); j < n; j += (Index)gridDim.x * THREADS) {
        unsigned word = __float_as_uint(values[j]);
        if ((int)word > 0 && word >> (32 - known) == prefix) atomicAdd(&bins[word << known >> (32 - bits)], 1u);
    }
    __syncthreads();
    for (int b = threadIdx.x; b < 1 << bits; b += THREADS)
        if (bins[b]) atomicAdd(&counts[b], (unsigned long long)bins[b]);
}
