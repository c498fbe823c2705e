// From a selection's keys to the columns and scores that callers see.

#include "common.cuh"

// One thread unpacks one key.
KERNEL unpack_keys(const Key* keys, Index n, int* columns, float* scores) {
    Index j = thread_index();
    if (j >= n) return;
    Key key = keys[j];
    columns[j] = key ? (int)~(unsigned)key : -1;
    scores[j] = key ? unordered(key >> 32) : 0.f;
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
