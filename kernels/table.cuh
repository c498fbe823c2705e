// Sums of a row's columns in a hash table in shared memory, so that a column that gets no term costs nothing.
// All threads of the block call `in_passes` together.

struct __align__(8) Slot {
    int key;  // one more than its column, or 0 if it is free
    Sum sum;
};

struct Slots {
    static __device__ Sum read(Slot slot) { return slot.sum; }
    static __device__ unsigned order(Sum sum) { return ordered(score_of(sum)); }
    static __device__ int column(const Slot& slot, int) { return slot.key - 1; }
};

// Adds up what `each_term` passes to its argument, as (column, term), and then calls `use`. If the columns do not fit,
// they are taken in several passes, by ranges of their hashes. No two columns share a hash.
template <class Terms, class Use>
__device__ inline void in_passes(Slot* table, int slots, Terms each_term, Use use) {
    constexpr int MOST_PROBES = 64;
    int shift = 32;  // a pass takes 2^shift hashes
    for (unsigned first = 0;;) {
        for (int slot = threadIdx.x; slot < slots; slot += THREADS) table[slot] = Slot{0, 0};
        __syncthreads();
        bool is_full = false;
        each_term([=, &is_full](int column, Sum term) {
            unsigned long long hash = column * 2654435769u - first;
            if (hash >> shift || is_full) return;
            int slot = hash * slots >> shift;
            for (int probe = 0; probe < MOST_PROBES; ++probe, slot = slot + 1 < slots ? slot + 1 : 0) {
                int held = atomicCAS(&table[slot].key, 0, column + 1);
                if (held == 0 || held == column + 1) return add_atomically(&table[slot].sum, term);
            }
            is_full = true;
        });
        if (__syncthreads_or(is_full)) {
            --shift;
            continue;
        }
        use();
        first += 1ull << shift;
        if (first == 0) return;  // it has gone round
    }
}
