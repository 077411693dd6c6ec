// A product of two matrices of halves.
#include "../common/product.cuh"

template <class Shape, int HEIGHT> struct Halves {
    static constexpr uint32_t BYTES = Shape::ROWS * ROW_BYTES;
    Copier<Shape::ROWS / Shape::COPIERS> copier;
    const __half *a;
    uint32_t start, lane;

    METHOD Halves(const Product &product, Self self, uint32_t first_square)
        : copier(self, product.k),
          a((const __half *)product.a + (size_t)(blockIdx.y * Shape::ROWS) * product.k),
          start(first_square * SQUARE_ROW_BYTES), lane(self.lane) {}

    METHOD void copy(uint32_t tile, uint32_t stage, int part, bool is_wanted) const {
        copier.copy(stage, a + tile * TILE_WIDTH, part, is_wanted);
    }

    METHOD uint32_t address(uint32_t stage, int square, int step) const {
        return left_address(stage + start, lane, step, square);
    }

    METHOD Fragments<HEIGHT> load(uint32_t stage, int step) const {
        Fragments<HEIGHT> left;
        UNROLL for (int i = 0; i < HEIGHT; i++) left.squares[i] =
            load_fragment(address(stage, i, step));
        return left;
    }
};

// A square share for each warp needs the fewest fragments.
typedef ProductShape<Halves, 4, 4, 2> InRegisters;

int main(int argc, char **argv) {
    const Kernel<Product> kernels[] = {kernel_of<InRegisters>(register_fed<InRegisters>)};
    Trial trial;
    Product product = product_parse(&trial, argc, argv);
    size_t count = (size_t)product.m * product.k;
    const __half *a = random_halves(count, 1, 1);
    product.a = upload_halves(a, count);
    return product_run(&trial, kernels[trial.variant], product, doubles_of(a, count), 0);
}
