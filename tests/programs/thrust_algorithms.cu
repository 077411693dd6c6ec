// Thrust's sort, scan, transform and reduce, against the standard library's. It needs nvcc.
#include <algorithm>
#include <numeric>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <vector>

#include "expect.h"

static bool holds(const thrust::device_vector<int> &device, const std::vector<int> &right) {
    std::vector<int> copy(device.size());
    thrust::copy(device.begin(), device.end(), copy.begin());
    return copy == right;
}

int main() {
    std::vector<int> host(20000);
    for (int &value : host) value = rand() % 1000;
    thrust::device_vector<int> device(host.begin(), host.end());
    EXPECT(thrust::reduce(device.begin(), device.end()) == std::reduce(host.begin(), host.end()));

    thrust::sort(device.begin(), device.end());
    std::sort(host.begin(), host.end());
    EXPECT(holds(device, host));

    thrust::transform(device.begin(), device.end(), device.begin(), thrust::negate<int>());
    thrust::inclusive_scan(device.begin(), device.end(), device.begin());
    std::transform_inclusive_scan(host.begin(), host.end(), host.begin(), std::plus<>(),
                                  std::negate<>());
    EXPECT(holds(device, host));
    return verdict();
}
