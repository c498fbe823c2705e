// Work on compressed rows, one warp to a row.

#include "common.cuh"

// Adds a row to `totals`: the inverted bits of the smallest magnitude, the bits of the largest, whether a value is
// negative, and whether columns fail to rise. With `count`, also to `frequencies`, and to the sum of their squares.
KERNEL statistics(const Index* indptr, const int* features, const float* weights, Index rows, bool count,
                  int* frequencies, unsigned long long* totals) {
    Index row = warp_index();
    if (row >= rows) return;
    unsigned found[4] = {};
    unsigned long long squares = 0;
    for (Index first = indptr[row], e = first + lane_index(); e < indptr[row + 1]; e += WARP) {
        unsigned bits = __float_as_uint(weights[e]), magnitude = bits & 0x7fffffffu;
        found[0] = max(found[0], ~magnitude);
        found[1] = max(found[1], magnitude);
        found[2] |= bits > 0x80000000u;
        found[3] |= e > first && features[e] <= features[e - 1];
        if (count) squares += 2ull * atomicAdd(&frequencies[features[e]], 1) + 1;  // (n + 1)^2 - n^2
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        unsigned long long most = warp_max(found[i]);
        if (lane_index() == 0 && most > totals[i]) atomicMax(&totals[i], most);  // a stale read is only cautious
    }
    squares = warp_sum(squares);
    if (lane_index() == 0 && squares) atomicAdd(&totals[4], squares);
}

// Sorts a row by feature, in place, with a bitonic network. Every exchange puts the lower one first, so places past
// the row's end can be left out.
KERNEL sort_rows(const Index* indptr, int* features, float* weights, Index rows) {
    Index row = warp_index();
    if (row >= rows) return;
    features += indptr[row], weights += indptr[row];
    unsigned n = indptr[row + 1] - indptr[row];
    for (unsigned half = 1; half < n; half *= 2)
        for (unsigned step = half; step; step /= 2) {
            for (unsigned pair = lane_index();; pair += WARP) {
                unsigned low = 2 * pair - (pair & (step - 1)), high = low ^ (step == half ? 2 * step - 1 : step);
                if (low >= n) break;
                if (high >= n || features[low] <= features[high]) continue;
                int feature = features[low];
                float weight = weights[low];
                features[low] = features[high], weights[low] = weights[high];
                features[high] = feature, weights[high] = weight;
            }
            __syncwarp();
        }
}

// Fills a row with the entries from its place in `starts` on.
KERNEL gather(const int* features, const float* weights, const Index* starts, const Index* indptr, Index rows,
              int* out_features, float* out_weights) {
    Index row = warp_index();
    if (row >= rows) return;
    for (Index e = indptr[row] + lane_index(), shift = starts[row] - indptr[row]; e < indptr[row + 1]; e += WARP)
        out_features[e] = features[e + shift], out_weights[e] = weights[e + shift];
}

// Enters a row in a hash table, which starts as zeros and has more slots than there are rows. Identical rows end in
// one slot, which holds `rows` less the first of them.
KERNEL enter_rows(const Index* indptr, const int* features, const unsigned* words, Index rows, int* table, Index size,
                  Index* slots) {
    Index row = warp_index();
    if (row >= rows) return;
    Index first = indptr[row], length = indptr[row + 1] - first;
    unsigned long long hash = 0;
    for (Index j = lane_index(); j < length; j += WARP) {
        unsigned long long term = (unsigned long long)features[first + j] << 32 | words[first + j];
        term = (term + j * 0x9E3779B97F4A7C15ull) * 0xBF58476D1CE4E5B9ull;
        hash += (term ^ term >> 32) * 0x94D049BB133111EBull;
    }
    for (Index slot = (warp_sum(hash) >> 16) % size;; slot = (slot + 1) % size) {
        int held = lane_index() == 0 ? atomicCAS(&table[slot], 0, (int)(rows - row)) : 0;
        held = __shfl_sync(ALL_LANES, held, 0);
        Index other = held ? rows - held : row, start = indptr[other];
        bool same = indptr[other + 1] - start == length;
        for (Index j = lane_index(); held && same && j < length; j += WARP)
            same = features[first + j] == features[start + j] && words[first + j] == words[start + j];
        if (!__all_sync(ALL_LANES, same)) continue;
        if (lane_index() == 0) atomicMax(&table[slots[row] = slot], (int)(rows - row));
        return;
    }
}

// One thread reads the first of its row's copies from the finished table.
KERNEL read_first_copies(const int* table, const Index* slots, Index rows, int* firsts) {
    if (thread_index() < rows) firsts[thread_index()] = rows - table[slots[thread_index()]];
}

// One thread puts one pair of `product_pairs` in its row.
KERNEL place_pairs(const int4* pairs, Index n, const Index* indptr, int* columns, float* scores) {
    if (thread_index() >= n) return;
    int4 pair = pairs[thread_index()];
    columns[indptr[pair.x] + pair.y] = pair.z;
    scores[indptr[pair.x] + pair.y] = __int_as_float(pair.w);
}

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

KERNEL count_postings(const Index* indptr, const int* features, Index rows, const int* lists, int band, int* counts) {
    Index row = warp_index();
    if (row >= rows) return;
    for (Index e = indptr[row] + lane_index(); e < indptr[row + 1]; e += WARP)
        atomicAdd(&counts[list_of(lists, features[e], row / band)], 1);
}

// Writes (row, weight's bits), in no fixed order within a list, and counts `counts` down to zero.
KERNEL fill_postings(const Index* indptr, const int* features, const float* weights, Index rows, const int* lists,
                     int band, const Index* starts, int* counts, int2* postings) {
    Index row = warp_index();
    if (row >= rows) return;
    for (Index e = indptr[row] + lane_index(); e < indptr[row + 1]; e += WARP) {
        int list = list_of(lists, features[e], row / band);
        postings[starts[list + 1] - atomicSub(&counts[list], 1)] = make_int2(row, __float_as_int(weights[e]));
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
