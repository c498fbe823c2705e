// The fixed point of backends/protocol.py, in which a sum does not depend on the order of its terms.
// WIDE, given at compilation, picks 64-bit sums. Rows have at most unit length, so no sum overflows.

#if WIDE
typedef long long Sum;
constexpr float ONE = 1ll << 60;
__device__ inline Sum nearest_sum(float x) { return __float2ll_rn(x); }
__device__ inline void add_atomically(Sum* sum, Sum term) {
    atomicAdd(reinterpret_cast<unsigned long long*>(sum), (unsigned long long)term);
}
#else
typedef int Sum;
constexpr float ONE = 1 << 30;
__device__ inline Sum nearest_sum(float x) { return __float2int_rn(x); }
__device__ inline void add_atomically(Sum* sum, Sum term) { atomicAdd(sum, term); }
#endif

// ONE is a power of two, so scaling first rounds no differently, and loops over b do it once.
__device__ inline Sum term_of(float a, float b) { return nearest_sum(__fmul_rn(a * ONE, b)); }
__device__ inline float score_of(Sum sum) { return fminf(fmaxf((float)sum * (1 / ONE), -1.f), 1.f); }
