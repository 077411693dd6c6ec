#include <vector>

#include "shared.h"

int expected_value(int index) {
    return index * index + std::vector<int>{10, 20, 30, 40}.at(index % 4);
}
