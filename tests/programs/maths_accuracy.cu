// Every maths function, in float and double, against the host's long double functions. The bounds
// are those of the CUDA programming guide, in units of the last place of the rounded right answer.
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <limits>
#include <random>

#include "expect.h"

typedef long double Exact;
enum { COUNT = 1024 };

static const double special_values[] = {0.0,    -0.0, 1,     -1,       2,         -2,
                                        0.5,    -0.5, 3,     10,       1e-9,      1e-40,
                                        -1e-40, 1e30, -1e30, INFINITY, -INFINITY, NAN};

static Exact pi_times(Exact x) {
    return M_PIl * x;
}

static Exact exact_sinpi(Exact x) {
    Exact turn = remainderl(x, 2);
    return sinl(pi_times(fabsl(turn) > 0.5 ? copysignl(1, turn) - turn : turn));
}

static Exact exact_erfcinv(Exact y) {
    if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
    if (y >= 1) return y == 1 ? 0 : -exact_erfcinv(2 - y);
    Exact low = 0, high = 30;
    for (int i = 0; i < 100; i++) {
        Exact middle = (low + high) / 2;
        ((y > 0.5 ? erfl(middle) < 1 - y : erfcl(middle) > y) ? low : high) = middle;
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
    if (x > 1e10) return 1 / (x * sqrtl(M_PIl));
    return expl(x * x) * (1 + fmal(x, x, -x * x)) * erfcl(x);
}

static Exact exact_modified_bessel(int order, Exact x) {
    if (std::isnan(x) || fabsl(x) > 1000) return order ? x * INFINITY : fabsl(x) * INFINITY;
    Exact term = order ? x / 2 : 1, sum = term;
    for (int k = 1; k < 400; k++) sum += term *= x * x / (4 * k * (k + order));
    return sum;
}

// Errors count in units of the answer's last place, or of `floor`'s if that is larger.
template <class Real> static double error_of(Real got, Exact exact, Real floor) {
    Real right = (Real)exact;
    if (std::isnan(right) || std::isnan(got)) return std::isnan(right) == std::isnan(got) ? 0 : 1e9;
    if (std::isinf(right) || std::isinf(got)) return got == right ? 0 : 1e9;
    Real size = std::max(std::max(std::fabs(right), std::fabs(got)), floor);
    return (double)(fabsl((Exact)got - right) / (std::nextafter(size, (Real)INFINITY) - size));
}

template <class Real>
static void check(const char *name, void (*kernel)(const Real *, const Real *, Real *),
                  Exact (*exact)(Exact, Exact), double bound, double low, double high, Real floor) {
    static Real *x, *y, *got;
    for (Real **array : {&x, &y, &got})
        if (!*array) cudaMallocManaged(array, COUNT * sizeof(Real));
    std::mt19937_64 random(1);
    std::uniform_real_distribution<double> uniform(low, high);
    const int specials = sizeof special_values / sizeof *special_values;
    for (int i = 0; i < COUNT; i++) {
        bool is_special = i < specials * specials;
        x[i] =
            is_special ? special_values[i / specials] : ldexp(uniform(random), i % 2 * -(i % 23));
        y[i] = is_special ? special_values[i % specials] : uniform(random);
    }
    kernel<<<COUNT / 128, 128>>>(x, y, got);
    failures += cudaDeviceSynchronize() != cudaSuccess;
    int worst = 0;
    double largest = 0;
    for (int i = 0; i < COUNT; i++) {
        double error = error_of(got[i], exact(x[i], y[i]), floor);
        if (error > largest) largest = error, worst = i;
    }
    if (largest <= bound) return;
    failures++;
    printf("%zu-byte %s at %.17g, %.17g is %.17g, not %.17Lg: %g ulp\n", sizeof(Real), name,
           x[worst], y[worst], got[worst], exact(x[worst], y[worst]), largest);
}

// clang-format off
// X(name, call, exact value, float bound, double bound, lowest and highest input, floor)
#define EACH_FUNCTION(X)                                                                           \
    X(exp, exp(x), expl(x), 2, 1, -110, 90, 0)                                                     \
    X(exp2, exp2(x), exp2l(x), 2, 1, -160, 130, 0)                                                 \
    X(exp10, exp10(x), exp10l(x), 2, 1, -50, 40, 0)                                                \
    X(expm1, expm1(x), expm1l(x), 1, 1, -20, 80, 0)                                                \
    X(log, log(x), logl(x), 1, 1, 0, 4, 0)                                                         \
    X(log2, std::log2(x), log2l(x), 1, 1, 0, 4, 0)                                                 \
    X(log10, log10(x), log10l(x), 2, 1, 0, 4, 0)                                                   \
    X(log1p, log1p(x), log1pl(x), 1, 1, -1, 4, 0)                                                  \
    X(pow, std::pow(x, y), powl(x, y), 4, 2, -2, 20, 0)                                            \
    X(sin, std::sin(x), sinl(x), 2, 2, -1e5, 1e5, 0)                                               \
    X(cos, cos(x), cosl(x), 2, 2, -1e5, 1e5, 0)                                                    \
    X(tan, tan(x), tanl(x), 4, 2, -100, 100, 0)                                                    \
    X(sinpi, sinpi(x), exact_sinpi(x), 1, 2, -10, 10, 0)                                           \
    X(cospi, cospi(x), exact_sinpi(0.5L - fabsl(remainderl(x, 2))), 1, 2, -10, 10, 0)              \
    X(asin, asin(x), asinl(x), 2, 2, -1, 1, 0)                                                     \
    X(acos, acos(x), acosl(x), 2, 2, -1, 1, 0)                                                     \
    X(atan, atan(x), atanl(x), 2, 2, -30, 30, 0)                                                   \
    X(atan2, atan2(x, y), atan2l(x, y), 3, 2, -30, 30, 0)                                          \
    X(sinh, sinh(x), sinhl(x), 3, 2, -95, 95, 0)                                                   \
    X(cosh, cosh(x), coshl(x), 2, 1, -95, 95, 0)                                                   \
    X(tanh, tanh(x), tanhl(x), 2, 1, -10, 10, 0)                                                   \
    X(asinh, asinh(x), asinhl(x), 3, 3, -50, 50, 0)                                                \
    X(acosh, acosh(x), acoshl(x), 4, 3, 1, 9, 0)                                                   \
    X(atanh, atanh(x), atanhl(x), 3, 2, -1, 1, 0)                                                  \
    X(sqrt, sqrt(x), sqrtl(x), 0, 1, 0, 100, 0)                                                    \
    X(rsqrt, rsqrt(x), 1 / sqrtl(x), 2, 1, 0, 100, 0)                                              \
    X(cbrt, cbrt(x), cbrtl(x), 1, 1, -100, 100, 0)                                                 \
    X(rcbrt, rcbrt(x), 1 / cbrtl(x), 1, 1, -100, 100, 0)                                           \
    X(hypot, hypot(x, y), hypotl(x, y), 3, 2, -100, 100, 0)                                        \
    X(rhypot, rhypot(x, y), 1 / hypotl(x, y), 2, 1, -100, 100, 0)                                  \
    X(norm3d, norm3d(x, y, x), hypotl(x, hypotl(x, y)), 3, 2, -100, 100, 0)                        \
    X(erf, erf(x), erfl(x), 2, 2, -6, 6, 0)                                                        \
    X(erfc, erfc(x), erfcl(x), 4, 5, -2, 11, 0)                                                    \
    X(erfcx, erfcx(x), exact_erfcx(x), 4, 4, -10, 40, 0)                                           \
    X(erfinv, erfinv(x), exact_erfinv(x), 2, 5, -1, 1, 0)                                          \
    X(erfcinv, erfcinv(x), exact_erfcinv(x), 4, 6, 0, 2, 0)                                        \
    X(normcdf, normcdf(x), erfcl(-x * M_SQRT1_2l) / 2, 5, 5, -30, 8, 0)                            \
    X(normcdfinv, normcdfinv(x), -M_SQRT2l * exact_erfcinv(2 * x), 5, 8, 0, 1, 0)                  \
    X(lgamma, lgamma(x), lgammal(x), 6, 4, -2, 50, 0)                                              \
    X(tgamma, tgamma(x), tgammal(x), 5, 10, -30, 40, 0)                                            \
    X(j0, j0(x), j0l(x), 9, 7, -60, 60, 1)                                                         \
    X(j1, j1(x), j1l(x), 9, 7, -60, 60, 1)                                                         \
    X(jn, jn(5, x), jnl(5, x), 9, 7, -60, 60, 1)                                                   \
    X(y0, y0(x), y0l(x), 9, 7, 0, 60, 1)                                                           \
    X(y1, y1(x), y1l(x), 9, 7, 0, 60, 1)                                                           \
    X(yn, yn(3, x), ynl(3, x), 9, 9, 0, 60, 1)                                                     \
    X(i0, cyl_bessel_i0(x), exact_modified_bessel(0, x), 6, 6, -60, 60, 0)                         \
    X(i1, cyl_bessel_i1(x), exact_modified_bessel(1, x), 6, 6, -60, 60, 0)                         \
    X(fmod, fmod(x, y), fmodl(x, y), 0, 0, -100, 100, 0)                                           \
    X(remainder, remainder(x, y), remainderl(x, y), 0, 0, -100, 100, 0)                            \
    X(remquo, remquo(x, y, &whole), remainderl(x, y), 0, 0, -100, 100, 0)                          \
    X(frexp, std::frexp(x, &whole), frexpl(x, &whole), 0, 0, -100, 100, 0)                         \
    X(modf, modf(x, &y), modfl(x, &y), 0, 0, -100, 100, 0)                                         \
    X(ldexp, ldexp(x, -135), ldexpl(x, -135), 0, 0, -100, 100, 0)                                  \
    X(logb, logb(x), logbl(x), 0, 0, -100, 100, 0)                                                 \
    X(ilogb, IS_ORDINARY(x) ? ilogb(x) : logb(x), logbl(x), 0, 0, -100, 100, 0)                       \
    X(fdim, fdim(x, y), fdiml(x, y), 0, 1, -100, 100, 0)                                           \
    X(round, round(x), roundl(x), 0, 0, -100, 100, 0)                                              \
    X(rint, nearbyint(x), rintl(x), 0, 0, -100, 100, 0)
// clang-format on

#define IS_ORDINARY(x) (fabs(x) > 1e-30 && fabs(x) < 1e30)

#define DEFINE_KERNEL(name, call, ...)                                                             \
    template <class Real>                                                                          \
    __global__ void name##_kernel(const Real *xs, const Real *ys, Real *got) {                     \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                                             \
        [[maybe_unused]] int whole;                                                                \
        [[maybe_unused]] Real x = xs[i], y = ys[i];                                                \
        got[i] = call;                                                                             \
    }
EACH_FUNCTION(DEFINE_KERNEL)

#define CHECK(name, call, value, float_bound, double_bound, low, high, floor)                      \
    {                                                                                              \
        auto exact = [](Exact x, Exact y) -> Exact {                                               \
            [[maybe_unused]] int whole;                                                            \
            return value;                                                                          \
        };                                                                                         \
        check<float>(#name, name##_kernel<float>, exact, float_bound, low, high, floor);           \
        check<double>(#name, name##_kernel<double>, exact, double_bound, low, high, floor);        \
    }

int main() {
    EACH_FUNCTION(CHECK)

    return verdict();
}
