// Intrinsics against values worked out from their documentation.
#include "expect.h"

// clang-format off
#define EACH_CASE(X)                                                                               \
    X(__ffs(8 * one), 4) X(__ffsll(0LL * one), 0) X(__clzll(one), 63) X(__clz(one - 1), 32)        \
    X(__brev(one), 0x80000000) X(__popcll(-one), 64) X(__fns(0xf0 * one, 0, 2), 5)                 \
    X(__byte_perm(0x03020100 * one, 0x07060504, 0xf150), 0x07010500)                               \
    X(__funnelshift_r(one, 1, 33), 0x80000000) X(__mul24(0x1000002 * one, -3), -6)                 \
    X(__mul64hi(-one, 2), -1) X(__sad(one, -4, 10), 15) X(__rhadd(INT_MAX, one), 0x40000000)       \
    X(__hadd(-one, -2), -2) X(__dp4a(0x01ff0203 * one, 0x02020202, 1), 11)                         \
    X(__vaddus4(0xf0010203 * one, 0x20010101), 0xff020304)                                         \
    X(__vsubss2(0x80000001U * one, 0x00010002), 0x8000ffff)                                        \
    X(__vabsdiffu4(0x0a00 * one, 0x0305), 0x0705) X(__vsadu4(0x0a00 * one, 0x0305), 12)            \
    X(__vcmpgts2(0x0001ffff * one, 0), 0xffff0000) X(__vavgu4(one, 2), 2)                          \
    X(__vabsss4(0x80ff * one), 0x7f01) X(__vmaxs4(0x80 * one, 1), 1)                               \
    X(__float2int_rn(2.5F * one), 2) X(__float2int_rd(-0.5F * one), -1)                            \
    X(__float2uint_rz(-1.0F * one), 0) X(__double2ll_ru(1.25 * one), 2)                            \
    X(__uint2float_ru(0x1000001 * one), 0x1000002) X(__saturatef(3.0F * one), 1)                   \
    X(__float_as_int(__fmaf_ru(one, 1, 1e-20F)), 0x3f800001)                                       \
    X(__hiloint2double(0x40080000 * one, 0), 3) X(lroundf(-2.5F * one), -3)                        \
    X(roundf(0.49999997F * one), 0) X(rintf(__powf(2 * one, 5)), 32)                               \
    X(__syncthreads_count(lane < 5), 5) X(__syncthreads_and(lane < 5), 0)                          \
    X(__ballot_sync(~0U, lane % 2), 0xaaaaaaaa) X(__shfl_sync(~0U, lane + 0.5, 11, 8) * 2, 7)      \
    X(__shfl_down_sync(~0U, (long long)lane << 33, 2) >> 33, 2)                                    \
    X(__match_any_sync(~0U, (long long)(lane / 4) << 40), 15)                                      \
    X(__match_all_sync(~0U, 1.5F * one, &same) && same, 1)                                         \
    X(__reduce_add_sync(~0U, lane), 496) X(__reduce_min_sync(~0U, -lane), -31)                     \
    X(__ldg(&words[0]).w + __ldcs(&words[0]).y, 6) X(__ldg((const signed char *)words), 1)         \
    X(__isShared(&counter) + 2 * __isGlobal(words), 3)                                             \
    X((__stcg(&words[1].x, 9), __ldcv(&words[1].x)), 9)                                            \
    X((atomicInc(&counter, 9), __syncthreads(), counter), 2)                                       \
    X((atomicSub(&words[1].y, 2), __syncthreads(), words[1].y), -64)                               \
    X((atomicMax_block(&words[1].z, lane), __syncthreads(), words[1].z), 31)
// clang-format on

__global__ void evaluate(int one, int4 *words, long long *results) {
    __shared__ unsigned int counter;
    int lane = threadIdx.x, same, count = 0;
    if (lane == 0) counter = 0;
    __syncthreads();
#define EVALUATE(expression, right) results[count++ * warpSize + lane] = (long long)(expression);
    EACH_CASE(EVALUATE)
}

int main() {
    int4 *words = managed_array<int4>(2);
    long long *results = managed_array<long long>(100 * 32);
    words[0] = make_int4(1, 2, 3, 4);
    evaluate<<<1, 32>>>(1, words, results);
    cudaDeviceSynchronize();
#define COMPARE(expression, right)                                                                 \
    if (*results != (right)) printf("%s is %#llx\n", #expression, *results);                       \
    results += 32;
    EACH_CASE(COMPARE)
    return verdict();
}
