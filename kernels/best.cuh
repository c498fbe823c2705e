// The best k keys of one row, gathered by one block in shared memory, for k up to 5/8 of THREADS.
// Values that reach a rising bar are appended, and the list is sorted and cut to k only when it has grown long.
// All threads of the block call each function together.
//
// A `Scores` type says how stored values are read: `read(value)` is cheap and sorts as the score does, and
// `order(read(value))` is `ordered(score)`. `column(value, place)` is its column, which as a rule is its place.

constexpr int CAPACITY = 2 * THREADS;

struct Best {
    Key keys[CAPACITY];
    Key bar;      // a lower key cannot be among the best k
    int count;    // at most THREADS between offers
    int sorted;   // what `count` was when the keys were last in order
    bool rising;  // an offer has overflowed, so the next ones probably would too
};

// Starts from a row's k stored keys, which are in order. Keys below `bar` will not be added.
__device__ inline void load(Best& best, const Key* stored, int k, Key bar) {
    Key mine = threadIdx.x < k ? stored[threadIdx.x] : 0;
    best.keys[threadIdx.x] = mine;
    int count = __syncthreads_count(mine != 0);
    if (threadIdx.x == 0) {
        best.bar = max(bar, best.keys[k - 1]);
        best.count = best.sorted = count;
        best.rising = false;
    }
    __syncthreads();
}

// Ranks the first n keys by counting, and raises the bar to the k-th. With `cut`, leaves only the best k, in order.
__device__ inline void rank(Best& best, int n, int k, bool cut) {
    Key mine[2] = {0, 0};
    int place[2] = {k, k};
#pragma unroll
    for (int s = 0; s < 2; ++s) {
        int slot = threadIdx.x + s * THREADS;
        if (slot >= n) continue;
        mine[s] = best.keys[slot];
        place[s] = 0;
        for (int j = 0; j < n; ++j) place[s] += best.keys[j] > mine[s];
    }
    __syncthreads();
#pragma unroll
    for (int s = 0; s < 2; ++s) {
        if (cut && place[s] < k) best.keys[place[s]] = mine[s];
        if (place[s] == k - 1) best.bar = max(best.bar, mine[s]);
    }
    if (cut && threadIdx.x == 0) best.count = best.sorted = min(n, k);
    __syncthreads();
}

// Raises the bar to the k-th largest of the threads' maxima, which k values are sure to reach.
// The caller synchronises before reading the bar.
template <class Scores, class Value>
__device__ inline void look_ahead(Best& best, const Value* values, int n, int k) {
    unsigned top = 0;
    if (threadIdx.x < n) {
        auto most = Scores::read(values[threadIdx.x]);
#pragma unroll 4
        for (int j = threadIdx.x + THREADS; j < n; j += THREADS) most = max(most, Scores::read(values[j]));
        top = Scores::order(most);
    }
    if (__syncthreads_count(top > (unsigned)(best.bar >> 32)) < k) return;
    unsigned reached = 0;
    for (unsigned bit = 1u << 31; bit; bit >>= 1)
        if (__syncthreads_count(top >= (reached | bit)) >= k) reached |= bit;
    if (threadIdx.x == 0) best.bar = (Key)reached << 32;
}

// Appends the values that reach the bar. The count goes on rising after the list is full.
template <class Scores, class Value>
__device__ inline void append(Best& best, const Value* values, int n, int first_column) {
    constexpr int BATCH = 4;  // loads in flight
    Key bar = best.bar;
    for (int start = threadIdx.x; start < n; start += BATCH * THREADS) {
        decltype(Scores::read(*values)) batch[BATCH];
#pragma unroll
        for (int b = 0; b < BATCH; ++b) batch[b] = Scores::read(values[min(start + b * THREADS, n - 1)]);
        if (Scores::order(max(max(batch[0], batch[1]), max(batch[2], batch[3]))) < (unsigned)(bar >> 32)) continue;
#pragma unroll
        for (int b = 0; b < BATCH; ++b) {
            int j = start + b * THREADS;
            if (j >= n) continue;
            Key key = key_of(Scores::order(batch[b]), Scores::column(values[j], first_column + j));
            if (key < bar) continue;
            int slot = atomicAdd(&best.count, 1);
            if (slot < CAPACITY) best.keys[slot] = key;
        }
    }
}

// Offers values[0..n) as the columns from `first_column` on. Once it returns, no thread is reading them.
template <class Scores, class Value>
__device__ inline void offer(Best& best, const Value* values, int n, int first_column, int k) {
    int held = best.count;
    bool looked = held < k || best.rising;
    if (looked) look_ahead<Scores>(best, values, n, k);
    for (;;) {
        __syncthreads();
        append<Scores>(best, values, n, first_column);
        __syncthreads();
        int count = best.count;
        __syncthreads();
        if (count <= CAPACITY) {
            if (count > min(2 * k, THREADS)) rank(best, count, k, true);
            return;
        }
        // Raise the bar and start again. Ranking always gains ground, but little of it on an ascending row.
        if (looked) rank(best, CAPACITY, k, false);
        else look_ahead<Scores>(best, values, n, k);
        looked = true;
        if (threadIdx.x == 0) {
            best.count = held;
            best.rising = true;
        }
    }
}

__device__ inline void store(Best& best, Key* stored, int k) {
    int count = best.count;
    if (count != best.sorted) rank(best, count, k, true);
    if (threadIdx.x < min(count, k)) stored[threadIdx.x] = best.keys[threadIdx.x];
}
