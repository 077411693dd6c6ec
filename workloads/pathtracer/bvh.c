// Builds the bounding volume hierarchy from the top down, by the surface area heuristic over bins.
#include <stdlib.h>
#include <string.h>

#include "mesh.h"

enum { BINS = 32 };

// What visiting a node costs, where testing a triangle costs 1.
#define NODE_COST 1.3f

// Boxes grow by this much, which is more than rounding moves a ray.
#define BOX_MARGIN 1e-5f

typedef struct {
    Box box;
    uint32_t face;
} Item;

typedef struct {
    Item *items;
    BvhNode *nodes;
    uint32_t node_count;
} Builder;

// Items that fall in the bins before `bin` go to the first child.
typedef struct {
    int axis, bin;
    float start, bins_per_unit;
    float cost; // the children's areas, weighted by their items
} Split;

static float half_area(Box box) {
    Vec3 size = subtract(box.high, box.low);
    return size.x * size.y + size.y * size.z + size.z * size.x;
}

// Items are binned by their centres along x, y and z, and also by their size. That parts a floor
// or a wall from the small things near its middle, whose boxes it would otherwise swell.
enum { SIZE_AXIS = 3, AXES };

static float key_of(const Item *item, int axis) {
    if (axis == SIZE_AXIS) return largest(subtract(item->box.high, item->box.low));
    return component(add(item->box.low, item->box.high), axis);
}

static int bin_of(const Split *split, const Item *item) {
    int bin = (int)((key_of(item, split->axis) - split->start) * split->bins_per_unit);
    return bin < BINS ? bin : BINS - 1;
}

static void try_axis(const Item *items, uint32_t count, Split split, Split *best) {
    Box boxes[BINS];
    uint32_t counts[BINS] = {0};
    for (int bin = 0; bin < BINS; bin++) boxes[bin] = empty_box();
    for (uint32_t i = 0; i < count; i++) {
        int bin = bin_of(&split, &items[i]);
        boxes[bin] = join_boxes(boxes[bin], items[i].box);
        counts[bin]++;
    }

    float area_from[BINS];
    Box swept = empty_box();
    for (int bin = BINS - 1; bin > 0; bin--) {
        swept = join_boxes(swept, boxes[bin]);
        area_from[bin] = half_area(swept);
    }
    swept = empty_box();
    uint32_t before = 0;
    for (split.bin = 1; split.bin < BINS; split.bin++) {
        swept = join_boxes(swept, boxes[split.bin - 1]);
        before += counts[split.bin - 1];
        if (before == 0 || before == count) continue;
        split.cost =
            half_area(swept) * (float)before + area_from[split.bin] * (float)(count - before);
        if (split.cost < best->cost) *best = split;
    }
}

// The cost is infinite if the items' boxes are all the same.
static Split best_split(const Item *items, uint32_t count) {
    Split best = {.cost = INFINITY};
    for (int axis = 0; axis < AXES; axis++) {
        float start = INFINITY, end = -INFINITY;
        for (uint32_t i = 0; i < count; i++) {
            start = fminf(start, key_of(&items[i], axis));
            end = fmaxf(end, key_of(&items[i], axis));
        }
        Split split = {axis, .start = start, .bins_per_unit = BINS / (end - start)};
        if (end - start > 1e-12f) try_axis(items, count, split, &best);
    }
    return best;
}

static uint32_t partition(Item *items, uint32_t count, const Split *split) {
    uint32_t before = 0;
    for (uint32_t i = 0; i < count; i++) {
        Item item = items[i];
        if (bin_of(split, &item) >= split->bin) continue;
        items[i] = items[before];
        items[before++] = item;
    }
    return before;
}

// Returns how many items go to the first child, having moved them to the front; 0 for a leaf.
static uint32_t divide(Item *items, uint32_t count, Box box, uint32_t depth) {
    if (count == 1) return 0;
    Split split = best_split(items, count);
    float leaf_cost = half_area(box) * ((float)count - NODE_COST);
    if (count <= LEAF_CAPACITY && leaf_cost <= split.cost) return 0;
    if (split.cost == INFINITY) return count / 2;
    uint32_t before = partition(items, count, &split);
    // The traversal's stack bounds the depth, so each child must be able to finish by halving.
    uint32_t most = 1u << (MAX_BVH_DEPTH - 1 - depth);
    return before > most || count - before > most ? count / 2 : before;
}

typedef struct {
    Box box;
    uint32_t link;
} Subtree;

static BvhNode node_of(Subtree first, Subtree second) {
    Vec3 margin = splat(BOX_MARGIN);
    return (BvhNode){{quad(subtract(first.box.low, margin), float_of(first.link)),
                      quad(subtract(second.box.low, margin), float_of(second.link))},
                     {quad(add(first.box.high, margin), 0), quad(add(second.box.high, margin), 0)}};
}

static Subtree build_subtree(Builder *builder, uint32_t first, uint32_t count, uint32_t depth) {
    Box box = empty_box();
    for (uint32_t i = first; i < first + count; i++) box = join_boxes(box, builder->items[i].box);
    uint32_t before = divide(builder->items + first, count, box, depth);
    if (before == 0) return (Subtree){box, LEAF_BIT | first << LEAF_COUNT_BITS | count};

    uint32_t index = builder->node_count++;
    Subtree left = build_subtree(builder, first, before, depth + 1);
    Subtree right = build_subtree(builder, first + before, count - before, depth + 1);
    builder->nodes[index] = node_of(left, right);
    return (Subtree){box, index};
}

BvhNode *bvh_build(Face *faces, uint32_t face_count, uint32_t *node_count) {
    Builder builder = {resize(NULL, face_count, sizeof(Item)),
                       resize(NULL, face_count, sizeof(BvhNode)), 0};
    for (uint32_t i = 0; i < face_count; i++) builder.items[i] = (Item){face_box(&faces[i]), i};
    Subtree root = build_subtree(&builder, 0, face_count, 0);
    // Traversal starts at a node, so a lone leaf becomes both children of one.
    if (root.link & LEAF_BIT) builder.nodes[builder.node_count++] = node_of(root, root);

    Face *unsorted =
        memcpy(resize(NULL, face_count, sizeof *faces), faces, face_count * sizeof *faces);
    for (uint32_t i = 0; i < face_count; i++) faces[i] = unsorted[builder.items[i].face];
    free(unsorted);
    free(builder.items);
    *node_count = builder.node_count;
    return builder.nodes;
}
