// A scene as the kernels read it.
#pragma once

#include "../common/camera.h"

// In rising order of cost, roughly.
typedef enum { DIFFUSE, CONDUCTOR, GLASS, COATED, PRINCIPLED, MARBLE, MATERIAL_KINDS } MaterialKind;

typedef struct __attribute__((aligned(16))) {
    Vec3 colour;
    float roughness;
    float refraction;                 // the index of the glass or the coat
    float metallic, sheen, clearcoat; // of a principled material
    Vec3 emission;
    float light_density; // the chance, per unit of area, that light sampling picks a point on it
    uint32_t kind;
    uint32_t is_one_sided; // emits from the front only
    uint32_t unused[2];
} Material;

// Holds both children's boxes, so that one visit of four vector loads tests two.
typedef struct {
    Quad low[2], high[2]; // low[i].w has the bits of child i's link
} BvhNode;

// A link is a node's index or, with its top bit set, a leaf: the first triangle and the count.
#define LEAF_BIT 0x80000000u
enum { LEAF_COUNT_BITS = 3, LEAF_CAPACITY = (1 << LEAF_COUNT_BITS) - 1 };
enum { MAX_TRIANGLES = 1 << 26, MAX_BVH_DEPTH = 32 };

// The three w components hold cross(edge1, edge2).
typedef struct {
    Quad corner, edge1, edge2;
} Triangle;

// What is needed of a triangle only once it is hit.
typedef struct {
    Quad facet;      // the unit normal, and the bits of a tag
    Quad normals[3]; // at the corners
} Shading;

// A tag tells a triangle's material, with enough about it to spare most stages a second load.
enum { TAG_KIND_MASK = 7, TAG_EMITS = 8, TAG_ONE_SIDED = 16, TAG_MATERIAL_SHIFT = 5 };

// An entry of the alias table that picks emitting triangles in proportion to their power.
typedef struct __attribute__((aligned(16))) {
    float threshold;
    uint32_t triangle, alias, unused;
} Light;

typedef struct {
    const BvhNode *nodes;
    const Triangle *triangles;
    const Shading *shading;
    const Material *materials;
    const Light *lights;
    uint32_t node_count, triangle_count, material_count, light_count;
    uint32_t has_sky;
    uint32_t bounces;
    uint32_t grain_octaves; // of the noise that weathers each material
} Scene;
