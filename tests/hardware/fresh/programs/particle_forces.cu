// Single-precision division and square roots: all pairs in a cell, then a step on an array of
// structs.
#include "harness.h"

enum { COUNT = 1 << 15, CELL = 64, MOVED = 1 << 19 };

struct Particle {
    float x, y, z, vx, vy, vz;
};

__global__ void forces(Particle *particles) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, first = i / CELL * CELL;
    Particle self = particles[i];
    for (int j = first; j < first + CELL; j++) {
        float dx = __fsub_rn(particles[j].x, self.x), dy = __fsub_rn(particles[j].y, self.y),
              dz = __fsub_rn(particles[j].z, self.z);
        float squared = fmaf(dx, dx, fmaf(dy, dy, fmaf(dz, dz, 1.0f)));
        if (squared > 2500.0f) continue;
        float pull = 3.0f / sqrtf(squared);
        self.vx = fmaf(pull, dx, self.vx), self.vy = fmaf(pull, dy, self.vy),
        self.vz = fmaf(pull, dz, self.vz);
    }
    particles[i].vx = self.vx, particles[i].vy = self.vy, particles[i].vz = self.vz;
}

__global__ void advance(Particle *particles, float dt) {
    Particle *p = &particles[blockIdx.x * blockDim.x + threadIdx.x];
    p->x = fmaf(p->vx, dt, p->x), p->y = fmaf(p->vy, dt, p->y), p->z = fmaf(p->vz, dt, p->z);
}

int main(void) {
    Particle *particles = (Particle *)random_array<float>(6 * MOVED, 100);
    forces<<<COUNT / 128, 128>>>(particles);
    advance<<<MOVED / 256, 256>>>(particles, 0.25f);
    return print_checksum(particles, MOVED);
}
