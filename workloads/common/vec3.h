// Three-component vectors, which also serve as colours.
#pragma once

#include "maths.h"

typedef struct {
    float x, y, z;
} Vec3;

ANYWHERE Vec3 vec3(float x, float y, float z) {
    Vec3 v = {x, y, z};
    return v;
}

ANYWHERE Vec3 splat(float s) {
    return vec3(s, s, s);
}
ANYWHERE Vec3 negate(Vec3 a) {
    return vec3(-a.x, -a.y, -a.z);
}
ANYWHERE Vec3 add(Vec3 a, Vec3 b) {
    return vec3(a.x + b.x, a.y + b.y, a.z + b.z);
}
ANYWHERE Vec3 subtract(Vec3 a, Vec3 b) {
    return vec3(a.x - b.x, a.y - b.y, a.z - b.z);
}
ANYWHERE Vec3 multiply(Vec3 a, Vec3 b) {
    return vec3(a.x * b.x, a.y * b.y, a.z * b.z);
}
ANYWHERE Vec3 scale(Vec3 a, float s) {
    return vec3(a.x * s, a.y * s, a.z * s);
}

// a + b * s
ANYWHERE Vec3 add_scaled(Vec3 a, Vec3 b, float s) {
    return vec3(fmaf(b.x, s, a.x), fmaf(b.y, s, a.y), fmaf(b.z, s, a.z));
}

ANYWHERE Vec3 mix(Vec3 a, Vec3 b, float t) {
    return add_scaled(a, subtract(b, a), t);
}
ANYWHERE float dot(Vec3 a, Vec3 b) {
    return fmaf(a.z, b.z, fmaf(a.y, b.y, a.x * b.x));
}
ANYWHERE float length(Vec3 a) {
    return sqrtf(dot(a, a));
}
ANYWHERE Vec3 normalize(Vec3 a) {
    return scale(a, 1.0f / length(a));
}

ANYWHERE Vec3 cross(Vec3 a, Vec3 b) {
    return vec3(fmaf(a.y, b.z, -a.z * b.y), fmaf(a.z, b.x, -a.x * b.z), fmaf(a.x, b.y, -a.y * b.x));
}

ANYWHERE Vec3 minimum(Vec3 a, Vec3 b) {
    return vec3(a.x < b.x ? a.x : b.x, a.y < b.y ? a.y : b.y, a.z < b.z ? a.z : b.z);
}

ANYWHERE Vec3 maximum(Vec3 a, Vec3 b) {
    return vec3(a.x > b.x ? a.x : b.x, a.y > b.y ? a.y : b.y, a.z > b.z ? a.z : b.z);
}

ANYWHERE float component(Vec3 a, int axis) {
    return axis == 0 ? a.x : axis == 1 ? a.y : a.z;
}
ANYWHERE float largest(Vec3 a) {
    return fmaxf(a.x, fmaxf(a.y, a.z));
}
ANYWHERE float luminance(Vec3 colour) {
    return dot(colour, vec3(0.2126f, 0.7152f, 0.0722f));
}

// Mirrors `away`, which points away from the surface, about `normal`.
ANYWHERE Vec3 reflect(Vec3 away, Vec3 normal) {
    return add_scaled(negate(away), normal, 2.0f * dot(away, normal));
}

typedef struct {
    Vec3 tangent, bitangent, normal;
} Basis;

// An orthonormal basis without a branch or a square root (Duff and others, 2017).
ANYWHERE Basis basis_around(Vec3 n) {
    float sign = n.z < 0.0f ? -1.0f : 1.0f;
    float a = -1.0f / (sign + n.z), b = n.x * n.y * a;
    Basis basis = {vec3(fmaf(sign * n.x, n.x * a, 1.0f), sign * b, -sign * n.x),
                   vec3(b, fmaf(n.y, n.y * a, sign), -n.y), n};
    return basis;
}

ANYWHERE Vec3 to_local(Basis basis, Vec3 v) {
    return vec3(dot(v, basis.tangent), dot(v, basis.bitangent), dot(v, basis.normal));
}

ANYWHERE Vec3 to_world(Basis basis, Vec3 v) {
    return add_scaled(add_scaled(scale(basis.tangent, v.x), basis.bitangent, v.y), basis.normal,
                      v.z);
}

// Sixteen aligned bytes: what one vector load or store moves.
typedef struct __attribute__((aligned(16))) {
    Vec3 xyz;
    float w;
} Quad;

ANYWHERE Quad quad(Vec3 xyz, float w) {
    Quad q = {xyz, w};
    return q;
}

// Loads memory that no thread of the running kernel writes.
DEVICE Quad load_quad(const Quad *address) {
#ifdef __CUDACC__
    float4 loaded = __ldg((const float4 *)address);
    return quad(vec3(loaded.x, loaded.y, loaded.z), loaded.w);
#else
    return *address;
#endif
}

DEVICE void store_quad(Quad *address, Vec3 xyz, float w) {
#ifdef __CUDACC__
    *(float4 *)address = make_float4(xyz.x, xyz.y, xyz.z, w);
#else
    *address = quad(xyz, w);
#endif
}
