// What all kernels share. Two numbers are given at compilation: THREADS, the size of a block, which is a power of two,
// and RESIDENT, the threads that a multiprocessor of the card holds.
// CuPy has the compiler flush subnormal floats to zero, so scores are compared by their bits.

#define KERNEL extern "C" __global__ void __launch_bounds__(THREADS)
// Uses no more registers than leave room for all the threads of a multiprocessor.
#define RESIDENT_KERNEL extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT / THREADS)

typedef long long Index;  // a tile can hold more than 2^31 values
constexpr int WARP = 32;
[[maybe_unused]] constexpr unsigned ALL_LANES = ~0u;

__device__ inline Index thread_index() { return (Index)blockIdx.x * THREADS + threadIdx.x; }
__device__ inline Index warp_index() { return thread_index() / WARP; }
__device__ inline int lane_index() { return threadIdx.x % WARP; }

template <class Number>
__device__ inline Number warp_sum(Number mine) {
    for (int step = WARP / 2; step; step /= 2) mine += __shfl_xor_sync(ALL_LANES, mine, step);
    return mine;
}
__device__ inline unsigned warp_max(unsigned mine) {
    for (int step = WARP / 2; step; step /= 2) mine = max(mine, __shfl_xor_sync(ALL_LANES, mine, step));
    return mine;
}
// How many of the lanes before this one voted.
__device__ inline int votes_before(unsigned votes) { return __popc(votes & ((1u << lane_index()) - 1)); }

// An integer that sorts as the float does. -0.0 ties with 0.0.
__device__ inline unsigned ordered(float score) {
    unsigned bits = __float_as_uint(score);
    return bits >> 31 ? 0u - bits : bits | 0x80000000u;
}
__device__ inline float unordered(unsigned order) {
    return __uint_as_float(order >> 31 ? order & 0x7fffffffu : 0u - order);
}
__device__ inline unsigned clipped(unsigned order) { return min(max(order, ordered(-1.f)), ordered(1.f)); }

// A score and its column: larger is better, no two in a row are equal, and 0 marks a place not filled.
typedef unsigned long long Key;
[[maybe_unused]] constexpr Key LEAST_KEY = 1;
[[maybe_unused]] constexpr Key LEAST_POSITIVE_KEY = 0x80000001ull << 32;
__device__ inline Key key_of(unsigned order, int column) { return (Key)order << 32 | ~(unsigned)column; }

// How many of n ascending values are below `value`.
__device__ inline int count_below(const int* values, int n, int value) {
    int low = 0;
    for (int high = n; low < high;) {
        int middle = low + (high - low) / 2;
        if (values[middle] < value) low = middle + 1;
        else high = middle;
    }
    return low;
}

// The list with a feature's postings in a band of rows. Its lists start at `lists[feature]`: one a band, or just one.
__device__ inline int list_of(const int* lists, int feature, int band) {
    int first = lists[feature];
    return lists[feature + 1] - first > 1 ? first + band : first;
}

// Lists a score as (row, place in the row, column, score), in no fixed order. `counts` has the length of each of the
// `rows` and then of the list, and goes on rising once the list is full.
__device__ inline void list_pair(int row, int column, float score, int rows, unsigned long long* counts, int4* pairs,
                                 Index room) {
    int place = atomicAdd(&counts[row], 1ull);
    Index slot = atomicAdd(&counts[rows], 1ull);
    if (slot < room) pairs[slot] = make_int4(row, place, column, __float_as_int(score));
}
