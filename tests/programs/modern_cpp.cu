// Host code in real C++, with the standard library's headers in use on both sides.
#include <algorithm>
#include <array>
#include <cassert>
#include <chrono>
#include <cmath>
#include <complex>
#include <cstring>
#include <fstream>
#include <functional>
#include <iomanip>
#include <iostream>
#include <map>
#include <memory>
#include <numeric>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include <cuComplex.h>
#include <math_constants.h>

#include "expect.h"

using namespace std;

struct Shape {
    __device__ virtual ~Shape() {}
    __device__ virtual float area() const = 0;
};

struct Square : Shape {
    float side;
    __device__ explicit Square(float length) : side(length) {}
    __device__ float area() const override {
        return pow(side, 2);
    }
};

struct Circle : Shape {
    __device__ float area() const override {
        return CUDART_PI_F;
    }
};

__device__ __noinline__ int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

template <class Function> __global__ void for_each_index(int count, Function function) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        function(i);
}

__host__ __device__ float mixture(int i) {
    int whole;
    array<float, 3> terms = {(float)sqrt(i), std::abs(-0.5F * i), (float)abs(3 - i)};
    cuComplex z = cuCdivf(make_cuComplex(i, 2), make_cuComplex(1, -1));
    float sum = std::max(terms[0], terms[1]) + min(terms[2], 4.0F) + max(i, 3U) + cuCabsf(z);
    sum += std::exp(-0.1F * i) + log(i + 1) + frexp(i + 1.0F, &whole) + rsqrtf(i + 1);
    return sum + floor(i / 3) + fmod(i, 2.5) + isnan(sum) + (sum < numeric_limits<float>::max());
}

int main() {
    constexpr int count = 48;
    auto release = [](float *items) { cudaFree(items); };
    unique_ptr<float, decltype(release)> owner(managed_array<float>(3 * count), release);
    float *results = owner.get();
    auto work = [=] __device__(int i) {
        assert(i < count);
        Shape *shape = i % 2 ? (Shape *)new Square(i) : new Circle;
        int *scratch = new int[4];
        memset(scratch, 0, 4 * sizeof(int));
        memcpy(scratch + 1, &i, sizeof i);
        results[i] = shape->area();
        results[count + i] = fibonacci(scratch[0] + scratch[1] % 8);
        results[2 * count + i] = mixture(i);
        delete[] scratch;
        delete shape;
    };
    for_each_index<<<1, 32>>>(count, work);
    thread([] { cudaDeviceSynchronize(); }).join();

    auto series = make_shared<vector<int>>(vector<int>{0, 1, 1, 2, 3, 5, 8, 13});
    for (int i = 0; i < count; i++) {
        EXPECT(results[i] == (i % 2 ? i * i : (float)M_PI));
        EXPECT(results[count + i] == series->at(i % 8));
        EXPECT(abs(results[2 * count + i] - mixture(i)) < 1e-4);
    }
    return verdict();
}
