// Ranked lists: k columns and scores to a row, best first.

#include "common.cuh"

// One thread unpacks one key.
KERNEL unpack_keys(const Key* keys, Index n, int* columns, float* scores) {
    Index j = thread_index();
    if (j >= n) return;
    Key key = keys[j];
    columns[j] = key ? (int)~(unsigned)key : -1;
    scores[j] = key ? unordered(key >> 32) : 0.f;
}

// One warp copies a row of k places without one of them: that of its column in `leaving`, or else the last.
KERNEL without(const int* columns, const float* scores, Index rows, int k, const Index* leaving, int* out_columns,
               float* out_scores, float* left) {
    Index row = warp_index();
    if (row >= rows) return;
    columns += row * k, scores += row * k;
    unsigned from_end = 0;
    for (int j = lane_index(); j < k; j += WARP)
        if (columns[j] == leaving[row]) from_end = k - j;
    int place = k - warp_max(from_end);
    if (lane_index() == 0) left[row] = place < k ? scores[place] : 0.f;
    for (int j = lane_index(); j < k - 1; j += WARP) {
        out_columns[row * (k - 1) + j] = columns[j + (j >= place)];
        out_scores[row * (k - 1) + j] = scores[j + (j >= place)];
    }
}

// One warp writes the best k of a row's n places and one more entry.
KERNEL insert(const int* columns, const float* scores, Index rows, int n, const Index* new_columns,
              const float* new_scores, int k, int* out_columns, float* out_scores) {
    Index row = warp_index();
    if (row >= rows) return;
    columns += row * n, scores += row * n;
    Key key = key_of(ordered(new_scores[row]), new_columns[row]);
    int place = 0;
    for (int j = lane_index(); j < n; j += WARP) place += key_of(ordered(scores[j]), columns[j]) > key;
    place = warp_sum(place);
    for (int j = lane_index(); j < k; j += WARP) {
        out_columns[row * k + j] = j == place ? (int)new_columns[row] : columns[j - (j > place)];
        out_scores[row * k + j] = j == place ? new_scores[row] : scores[j - (j > place)];
    }
}

// One warp gives a row's unfilled places the lowest columns that it does not list, all of which are below k.
// `listed` starts as false.
KERNEL fill_with_zeros(int* columns, Index rows, int k, bool* listed) {
    Index row = warp_index();
    if (row >= rows || columns[row * k + k - 1] >= 0) return;
    columns += row * k, listed += row * k;
    int filled = 0;
    for (int j = lane_index(); j < k; j += WARP) {
        filled += columns[j] >= 0;
        if (columns[j] >= 0 && columns[j] < k) listed[columns[j]] = true;
    }
    __syncwarp();
    filled = warp_sum(filled);
    for (int column = lane_index(); filled < k; column += WARP) {
        bool vacant = column < k && !listed[column];
        unsigned votes = __ballot_sync(ALL_LANES, vacant);
        if (vacant && filled + votes_before(votes) < k) columns[filled + votes_before(votes)] = column;
        filled += __popc(votes);
    }
}

// One warp counts a row's positive scores.
KERNEL count_positive(const float* scores, Index rows, int k, int* counts) {
    Index row = warp_index();
    if (row >= rows) return;
    int count = 0;
    for (int j = lane_index(); j < k; j += WARP) count += ordered(scores[row * k + j]) > ordered(0.f);
    count = warp_sum(count);
    if (lane_index() == 0) counts[row] = count;
}

// One warp counts, for each of a row's ranked groups, the members of the groups before it.
KERNEL count_ahead(const int* groups, Index rows, int ranked, const Index* starts, Index* ahead) {
    Index row = warp_index(), before = 0;
    if (row >= rows) return;
    for (int j = lane_index(); j - lane_index() < ranked; j += WARP) {
        Index size = j < ranked ? starts[groups[row * ranked + j] + 1] - starts[groups[row * ranked + j]] : 0;
        Index running = size;
        for (int step = 1; step < WARP; step *= 2) {
            Index earlier = __shfl_up_sync(ALL_LANES, running, step);
            if (lane_index() >= step) running += earlier;
        }
        if (j < ranked) ahead[row * ranked + j] = before + running - size;
        before += __shfl_sync(ALL_LANES, running, WARP - 1);
    }
}

// One thread puts the members of one ranked group in their places among the row's best k columns.
// `ahead` counts the members of the groups ranked before each. Groups that tie interleave their members, and are
// ranked in the order of their first ones.
KERNEL spread_groups(const int* groups, const float* group_scores, const Index* ahead, Index rows, int ranked,
                     const Index* starts, const int* members, int k, int* columns, float* scores) {
    Index mine = thread_index(), row = mine / ranked;
    if (row >= rows) return;
    float score = group_scores[mine];
    Index first_tied = mine;
    while (first_tied > row * ranked && ordered(group_scores[first_tied - 1]) == ordered(score)) --first_tied;
    for (Index m = starts[groups[mine]]; m < starts[groups[mine] + 1]; ++m) {
        int column = members[m];
        Index place = ahead[first_tied];
        for (Index tied = first_tied; tied < (row + 1) * ranked && place < k; ++tied) {
            Index start = starts[groups[tied]], size = starts[groups[tied] + 1] - start;
            if (ordered(group_scores[tied]) != ordered(score) || members[start] > column) break;
            place += count_below(members + start, size, column);
        }
        if (place >= k) return;
        columns[row * k + place] = column;
        scores[row * k + place] = score;
    }
}
