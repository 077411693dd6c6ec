// Every maths function, in float and double, against the host's long double functions: at the
// special values, at every exponent, and densely where the function changes most. The bounds are
// those of the CUDA programming guide's tables, in units of the last place of the rounded right
// answer. An argument multiplies the number of samples.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "expect.h"

typedef long double Exact;

static Exact pi_times(Exact x) {
    return M_PIl * x;
}

static Exact exact_sinpi(Exact x) {
    Exact turn = remainderl(x, 2);
    return sinl(pi_times(fabsl(turn) > 0.5 ? copysignl(1, turn) - turn : turn));
}

static Exact exact_erfinv(Exact y);

static Exact exact_erfcinv(Exact y) {
    if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
    if (y > 1.5) return -exact_erfcinv(2 - y);
    if (y > 0.5) return exact_erfinv(1 - y);
    Exact low = 0, high = 30;
    for (int i = 0; i < 72; i++) {
        Exact middle = (low + high) / 2;
        (erfcl(middle) > y ? low : high) = middle;
    }
    return low;
}

static Exact exact_erfinv(Exact y) {
    if (!(fabsl(y) < 0.5)) return copysignl(exact_erfcinv(1 - fabsl(y)), y);
    Exact x = y; // Newton's method
    for (int i = 0; i < 9; i++) x -= (erfl(x) - y) * expl(x * x) / M_2_SQRTPIl;
    return x;
}

static Exact exact_erfcx(Exact x) {
    if (x < -100) return INFINITY;
    if (x > 100) { // the continued fraction
        Exact tail = x;
        for (int k = 20; k > 0; k--) tail = x + k / (2 * tail);
        return 1 / (tail * sqrtl(M_PIl));
    }
    return expl(x * x) * (1 + fmal(x, x, -x * x)) * erfcl(x);
}

static Exact exact_modified_bessel(int order, Exact x) {
    if (std::isnan(x) || fabsl(x) > 1000) return order ? x * INFINITY : fabsl(x) * INFINITY;
    Exact term = order ? x / 2 : 1, sum = term;
    for (int k = 1; k < 600 && fabsl(term) > fabsl(sum) * 1e-25L; k++)
        sum += term *= x * x / (4 * k * (k + order));
    return sum;
}

#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
typedef __float128 Quad;
#else
typedef long double Quad;
#endif

static Quad quad_log(Quad x) {
    int power;
    Quad part = frexpl((Exact)x, &power), logs[2] = {};
    Quad ratios[] = {(part - 1) / (part + 1), (Quad)1 / 3}; // for the part, and for 2
    for (int i = 0; i < 2; i++)
        for (int k = 79; k > 0; k -= 2)
            logs[i] = logs[i] * ratios[i] * ratios[i] + 2 * ratios[i] / k;
    return logs[0] + power * logs[1];
}

// Near a zero, long double has too few digits, so the power series is summed in 113 bits.
static Exact exact_bessel(bool is_second, int order, Exact x) {
    if (!(fabsl(x) > 0.5 && fabsl(x) < 8) || (is_second && x < 0))
        return is_second ? ynl(order, x) : jnl(order, x);
    const Quad pi = (Quad)3.141592653589793 + 1.2246467991473532e-16 - 2.9947698097183397e-33;
    const Quad euler = (Quad)0.5772156649015329 - 4.942915152430645e-18 - 2.322111740706957e-34;
    Quad term = order ? (Quad)x / 2 : 1, harmonics = order, first = 0, weighted = 0;
    for (int k = 1; k < 40; k++) {
        first += term, weighted += term * harmonics;
        term *= -(Quad)x * x / (4 * k * (k + order));
        harmonics += (Quad)1 / k + (Quad)1 / (k + order);
    }
    if (!is_second) return (Exact)first;
    return (Exact)((2 * (quad_log(x / 2) + euler) * first - weighted - 2 * order / (Quad)x) / pi);
}

// How the guide words a function's bound.
enum Rule {
    EVERYWHERE,
    LOG_GAMMA, // except among the zeros of the negative axis
    BESSEL,    // below 8; an absolute error beyond
    ABSOLUTE,  // only the absolute error
    BEYOND_3, // for order 3: in float, below 3; an absolute error from there, or in double from 4.5
};

template <class Real> static double ulps_between(Real got, Exact exact) {
    Real right = (Real)exact, size = std::fabs(right);
    if (std::isnan(right) || std::isnan(got))
        return std::isnan(right) == std::isnan(got) ? 0 : 1e30;
    if (std::isinf(right) || std::isinf(got)) return got == right ? 0 : 1e30;
    if (exact == 0 && got == 0) return std::signbit(got) == std::signbit(right) ? 0 : 1e30;
    int power = std::max(std::ilogb(size), std::numeric_limits<Real>::min_exponent - 1);
    return (double)ldexpl(fabsl((Exact)got - right), std::numeric_limits<Real>::digits - 1 - power);
}

template <class Real>
static bool is_within(Rule rule, double bound, Real x, Real got, Exact exact) {
    bool is_float = sizeof(Real) == 4;
    if (rule == LOG_GAMMA && x > (is_float ? -10.001 : -23.0001) && x < -2.2637) return true;
    if (rule == BEYOND_3 && !is_float && x > 0 && x <= 4.5) return true;
    bool is_absolute =
        rule == ABSOLUTE || (rule == BESSEL && std::fabs(x) >= 8) || (rule == BEYOND_3 && x >= 3);
    if (is_absolute && std::isfinite(exact))
        return fabsl(got - exact) <= (is_float ? 2.2e-6 : 5e-12);
    return ulps_between(got, exact) <= bound;
}

struct Function {
    const char *name;
    Exact (*exact)(Exact x, Exact y);
    double low, high; // where it is sampled densely
    Rule rule;
};

static int repeats = 1;

template <class Real> struct Samples {
    std::vector<Real> x, y;

    void add(Real first, Real second) {
        x.push_back(first), y.push_back(second);
    }

    void add_neighbours(Real centre) {
        Real above = centre, below = centre;
        for (int i = 0; i < 3; i++) {
            add(above, 3), add(below = std::nextafter(below, -(Real)INFINITY), -3);
            above = std::nextafter(above, (Real)INFINITY);
        }
        for (int power = 1; power < std::numeric_limits<Real>::digits; power += 3)
            add(centre + ldexp(centre, -power), ldexp(5, power)),
                add(centre - ldexp(centre, -power), ldexp(-5, power));
    }
};

// Bisects each change of sign, since a zero is where a relative error is hardest to keep.
template <class Real> static void add_zeros(Samples<Real> &samples, const Function &function) {
    for (double from = 0.25; from < 8; from += 0.5) {
        Real low = from, high = from + 0.5;
        bool sign = function.exact(low, 1) < 0;
        if (sign == (function.exact(high, 1) < 0)) continue;
        for (int i = 0; i < 60; i++) {
            Real middle = (low + high) / 2;
            ((function.exact(middle, 1) < 0) == sign ? low : high) = middle;
        }
        samples.add_neighbours(low);
    }
}

template <class Real> static Samples<Real> samples_for(const Function &function) {
    typedef std::numeric_limits<Real> Limits;
    const Real specials[] = {
        0, 0.5, 1, 2, 3, 10, Limits::denorm_min(), Limits::min(), Limits::max(), INFINITY, NAN};
    const int least = Limits::min_exponent - Limits::digits, powers = Limits::max_exponent - least;
    std::mt19937_64 random(1);
    auto uniform = [&](double low, double high) {
        return std::uniform_real_distribution<double>(low, high)(random);
    };
    auto at_power = [&](int power) {
        return (Real)ldexp(uniform(1, 2) * (random() % 2 ? 1 : -1), power);
    };
    Samples<Real> samples;
    for (Real x : specials)
        for (Real y : specials)
            samples.add(x, y), samples.add(-x, y), samples.add(x, -y), samples.add(-x, -y);
    for (Real centre : {-2, -1, 1, 2})
        samples.add_neighbours(centre), samples.add_neighbours(centre / 4);
    add_zeros(samples, function);
    for (int repeat = 0; repeat < repeats; repeat++) {
        for (int power = least; power < least + powers; power++) {
            Real x = at_power(power), near = at_power(power - (int)(random() % 4));
            samples.add(x, at_power(least + (int)(random() % powers)));
            samples.add(-x, power % 2 ? near : (Real)uniform(-1.2, 1.2));
        }
        for (int i = 0; i < 1024; i++) {
            Real y = (Real)uniform(function.low, function.high);
            samples.add((Real)ldexp(uniform(function.low, function.high), i % 2 * -(i % 23)), y);
            samples.add(at_power(i % 16 - 4), i % 2 ? y : at_power(i % 13 - 4));
        }
    }
    return samples;
}

template <class Real>
static void judge(const Function &function, const char *side, double bound,
                  const Samples<Real> &samples, const Real *got) {
    size_t wrong = 0, worst = 0;
    double largest = -1;
    for (size_t i = 0; i < samples.x.size(); i++) {
        Exact exact = function.exact(samples.x[i], samples.y[i]);
        if (is_within(function.rule, bound, samples.x[i], got[i], exact)) continue;
        wrong++;
        if (ulps_between(got[i], exact) > largest) largest = ulps_between(got[i], exact), worst = i;
    }
    if (!wrong) return;
    failures++;
    printf("%zu-byte %s on the %s: %zu wrong; at %.17g, %.17g it is %.17g, not %.17Lg: %g ulp\n",
           sizeof(Real), function.name, side, wrong, samples.x[worst], samples.y[worst], got[worst],
           function.exact(samples.x[worst], samples.y[worst]), largest);
}

template <class Real>
static void check(const Function &function, double bound,
                  void (*kernel)(const Real *, const Real *, Real *, int)) {
    Samples<Real> samples = samples_for<Real>(function);
    int count = (int)samples.x.size();
    Real *x = managed_array<Real>(3 * count), *y = x + count, *got = y + count;
    std::copy(samples.x.begin(), samples.x.end(), x);
    std::copy(samples.y.begin(), samples.y.end(), y);
    kernel<<<(count + 127) / 128, 128>>>(x, y, got, count);
    failures += cudaDeviceSynchronize() != cudaSuccess;
    judge(function, "device", bound, samples, got);
    cudaFree(x);
}

template <class Real>
static void check_on_host(const Function &function, double bound, Real (*call)(Real)) {
    // A C library that has these itself comes first, and keeps bounds of its own.
    if (__GLIBC_PREREQ(2, 41) && strstr(function.name, "pi")) return;
    Samples<Real> samples = samples_for<Real>(function);
    std::vector<Real> got;
    for (Real x : samples.x) got.push_back(call(x));
    judge(function, "host", bound, samples, got.data());
}

// clang-format off
// X(name, call, exact value, float bound, double bound, where to sample densely, rule)
#define EACH_FUNCTION(X)                                                                           \
    X(exp, exp(x), expl(x), 2, 1, -750, 750, EVERYWHERE)                                           \
    X(exp2, exp2(x), exp2l(x), 2, 1, -1100, 1100, EVERYWHERE)                                      \
    X(exp10, exp10(x), exp10l(x), 2, 1, -330, 330, EVERYWHERE)                                     \
    X(expm1, expm1(x), expm1l(x), 1, 1, -50, 720, EVERYWHERE)                                      \
    X(log, log(x), logl(x), 1, 1, 0, 4, EVERYWHERE)                                                \
    X(log2, std::log2(x), log2l(x), 1, 1, 0, 4, EVERYWHERE)                                        \
    X(log10, log10(x), log10l(x), 2, 1, 0, 4, EVERYWHERE)                                          \
    X(log1p, log1p(x), log1pl(x), 1, 1, -1, 4, EVERYWHERE)                                         \
    X(pow, std::pow(x, y), powl(x, y), 4, 2, -2, 20, EVERYWHERE)                                   \
    X(sin, std::sin(x), sinl(x), 2, 2, -1e5, 1e5, EVERYWHERE)                                      \
    X(cos, cos(x), cosl(x), 2, 2, -1e5, 1e5, EVERYWHERE)                                           \
    X(tan, tan(x), tanl(x), 4, 2, -100, 100, EVERYWHERE)                                           \
    X(asin, asin(x), asinl(x), 2, 2, -1, 1, EVERYWHERE)                                            \
    X(acos, acos(x), acosl(x), 2, 2, -1, 1, EVERYWHERE)                                            \
    X(atan, atan(x), atanl(x), 2, 2, -30, 30, EVERYWHERE)                                          \
    X(atan2, atan2(x, y), atan2l(x, y), 3, 2, -30, 30, EVERYWHERE)                                 \
    X(sinh, sinh(x), sinhl(x), 3, 2, -720, 720, EVERYWHERE)                                        \
    X(cosh, cosh(x), coshl(x), 2, 1, -720, 720, EVERYWHERE)                                        \
    X(tanh, tanh(x), tanhl(x), 2, 1, -10, 10, EVERYWHERE)                                          \
    X(asinh, asinh(x), asinhl(x), 3, 3, -50, 50, EVERYWHERE)                                       \
    X(acosh, acosh(x), acoshl(x), 4, 3, 1, 9, EVERYWHERE)                                          \
    X(atanh, atanh(x), atanhl(x), 3, 2, -1, 1, EVERYWHERE)                                         \
    X(sqrt, sqrt(x), std::sqrt((Real)x), 0, 0, 0, 100, EVERYWHERE)                                 \
    X(cbrt, cbrt(x), cbrtl(x), 1, 1, -100, 100, EVERYWHERE)                                        \
    X(hypot, hypot(x, y), hypotl(x, y), 3, 2, -100, 100, EVERYWHERE)                               \
    X(rhypot, IN_TYPE(rhypot)(x, y), 1 / hypotl(x, y), 2, 1, -100, 100, EVERYWHERE)                \
    X(rnorm3d, IN_TYPE(rnorm3d)(x, y, x), 1 / hypotl(x, hypotl(x, y)), 2, 1, -100, 100, EVERYWHERE) \
    X(norm4d, IN_TYPE(norm4d)(x, y, y, y), hypotl(x, sqrtl(3) * y), 3, 2, -100, 100, EVERYWHERE)   \
    X(rnorm4d, IN_TYPE(rnorm4d)(x, y, y, y), 1 / hypotl(x, sqrtl(3) * y), 2, 1, -100, 100, EVERYWHERE) \
    X(norm3d, IN_TYPE(norm3d)(x, y, x), hypotl(x, hypotl(x, y)), 3, 2, -100, 100, EVERYWHERE)      \
    X(erf, erf(x), erfl(x), 2, 2, -6, 6, EVERYWHERE)                                               \
    X(erfc, erfc(x), erfcl(x), 4, 5, -6, 28, EVERYWHERE)                                           \
    X(lgamma, lgamma(x), lgammal(x), 6, 4, -2, 50, LOG_GAMMA)                                      \
    X(tgamma, tgamma(x), tgammal(x), 5, 10, -190, 175, EVERYWHERE)                                 \
    X(j0, j0(x), exact_bessel(false, 0, x), 9, 7, -30, 30, BESSEL)                                 \
    X(j1, j1(x), exact_bessel(false, 1, x), 9, 7, -30, 30, BESSEL)                                 \
    X(jn_128, jn(128, x), jnl(128, x), 0, 0, -300, 300, ABSOLUTE)                                  \
    X(jn, jn(5, x), jnl(5, x), 0, 0, -60, 60, ABSOLUTE)                                            \
    X(y0, y0(x), exact_bessel(true, 0, x), 9, 7, 0, 30, BESSEL)                                    \
    X(y1, y1(x), exact_bessel(true, 1, x), 9, 7, 0, 30, BESSEL)                                    \
    X(yn, yn(3, x), ynl(3, x), 10, 0, 0, 60, BEYOND_3)                                             \
    X(i0, cyl_bessel_i0(x), exact_modified_bessel(0, x), 6, 6, -720, 720, EVERYWHERE)              \
    X(i1, cyl_bessel_i1(x), exact_modified_bessel(1, x), 6, 6, -720, 720, EVERYWHERE)              \
    X(fmod, fmod(x, y), fmodl(x, y), 0, 0, -100, 100, EVERYWHERE)                                  \
    X(remainder, remainder(x, y), remainderl(x, y), 0, 0, -100, 100, EVERYWHERE)                   \
    X(remquo, remquo(x, y, &whole), remainderl(x, y), 0, 0, -100, 100, EVERYWHERE)                 \
    X(frexp, std::frexp(x, &whole), frexpl(x, &whole), 0, 0, -100, 100, EVERYWHERE)                \
    X(modf, modf(x, &y), modfl(x, &y), 0, 0, -100, 100, EVERYWHERE)                                \
    X(ldexp, ldexp(x, (int)fmin(fmax(y * 20, -2500), 2500)), ldexpl(x, (int)fmin(fmax((Real)y * 20, -2500), 2500)), 0, 0, -100, 100, EVERYWHERE) \
    X(logb, logb(x), logbl(x), 0, 0, -100, 100, EVERYWHERE)                                        \
    X(ilogb, x != 0 && isfinite(x) ? ilogb(x) : logb(x), logbl(x), 0, 0, -100, 100, EVERYWHERE)    \
    X(fdim, fdim(x, y), std::fdim((Real)x, (Real)y), 0, 0, -100, 100, EVERYWHERE)                  \
    X(round, round(x), roundl(x), 0, 0, -100, 100, EVERYWHERE)                                     \
    X(rint, nearbyint(x), rintl(x), 0, 0, -100, 100, EVERYWHERE)                                   \
    X(nextafter, nextafter(x, y), std::nextafter((Real)x, (Real)y), 0, 0, -100, 100, EVERYWHERE)

// CUDA's additions that host code may call too.
#define EACH_ADDITION(X)                                                                           \
    X(sinpi, sinpi(x), x == truncl(x) && isfinite(x) ? 0 * x : exact_sinpi(x), 1, 2, -10, 10, EVERYWHERE) \
    X(cospi, cospi(x), exact_sinpi(0.5L - fabsl(remainderl(x, 2))), 1, 2, -10, 10, EVERYWHERE)     \
    X(rsqrt, rsqrt(x), 1 / sqrtl(x), 2, 1, 0, 100, EVERYWHERE)                                     \
    X(rcbrt, rcbrt(x), 1 / cbrtl(x), 1, 1, -100, 100, EVERYWHERE)                                  \
    X(erfcx, erfcx(x), exact_erfcx(x), 4, 4, -28, 40, EVERYWHERE)                                  \
    X(erfinv, erfinv(x), exact_erfinv(x), 2, 5, -1, 1, EVERYWHERE)                                 \
    X(erfcinv, erfcinv(x), exact_erfcinv(x), 4, 6, 0, 2, EVERYWHERE)                               \
    X(normcdf, normcdf(x), erfcl(-x * M_SQRT1_2l) / 2, 5, 5, -40, 9, EVERYWHERE)                   \
    X(normcdfinv, normcdfinv(x), -M_SQRT2l * exact_erfcinv(2 * x), 5, 8, 0, 1, EVERYWHERE)
// clang-format on

// For the functions that have no overload for float.
#define IN_TYPE(name)                                                                              \
    [](auto... arguments) -> Real {                                                                \
        return sizeof(Real) == 4 ? name##f(arguments...) : name(arguments...);                     \
    }

#define DEFINE(name, call, value, float_bound, double_bound, low, high, rule)                      \
    template <class Real>                                                                          \
    __global__ void name##_kernel(const Real *xs, const Real *ys, Real *got, int count) {          \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                                             \
        if (i >= count) return;                                                                    \
        [[maybe_unused]] int whole;                                                                \
        [[maybe_unused]] Real x = xs[i], y = ys[i];                                                \
        got[i] = call;                                                                             \
    }                                                                                              \
    template <class Real> static Function name##_function() {                                      \
        auto exact = [](Exact x, [[maybe_unused]] Exact y) -> Exact {                              \
            [[maybe_unused]] int whole;                                                            \
            return value;                                                                          \
        };                                                                                         \
        return {#name, exact, low, high, rule};                                                    \
    }
EACH_FUNCTION(DEFINE)
EACH_ADDITION(DEFINE)

#define CHECK(name, call, value, float_bound, double_bound, ...)                                   \
    check<float>(name##_function<float>(), float_bound, name##_kernel<float>);                     \
    check<double>(name##_function<double>(), double_bound, name##_kernel<double>);

#define CHECK_ON_HOST(name, call, value, float_bound, double_bound, ...)                           \
    check_on_host<float>(name##_function<float>(), float_bound, [](float x) { return call; });     \
    check_on_host<double>(name##_function<double>(), double_bound, [](double x) { return call; });

int main(int argc, char **argv) {
    if (argc > 1) repeats = atoi(argv[1]);
    EACH_FUNCTION(CHECK)
    EACH_ADDITION(CHECK)
    EACH_ADDITION(CHECK_ON_HOST)
    return verdict();
}
