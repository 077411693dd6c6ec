// A warp scheduler that holds young warps back while older ones lose their lines from L1.
//
//     heddle run PROGRAM --warp-scheduler examples/cache_conscious.c
//
// Each warp remembers the lines that were last evicted from under it. A miss on one of those is
// locality lost, and raises the warp's score. Scores fade with time. While any warp has a score,
// only the oldest few may issue: the more that was lost, the fewer.
#include <heddle/warp_policy.h>

enum { REMEMBERED = 8, FADE_CYCLES = 512, LOSS = 8, MOST_SCORE = 24, SCORE_FOR_A_WARP = 32 };

typedef struct {
    uint64_t faded; // the cycle at which scores last fell
    uint32_t victims[HD_POLICY_SLOTS][REMEMBERED];
    uint32_t scores[HD_POLICY_SLOTS];
} State;

static void started(void *memory, uint32_t slot) {
    State *state = memory;
    state->scores[slot] = 0;
    for (int i = 0; i < REMEMBERED; i++) state->victims[slot][i] = 0;
}

static void evicted(void *memory, uint32_t slot, uint32_t line) {
    ((State *)memory)->victims[slot][line % REMEMBERED] = line;
}

static void missed(void *memory, uint32_t slot, uint32_t line) {
    State *state = memory;
    if (state->victims[slot][line % REMEMBERED] == line && state->scores[slot] < MOST_SCORE)
        state->scores[slot] += LOSS;
}

static uint32_t total_score(State *state, const HdWarps *warps) {
    bool fades = warps->cycle - state->faded >= FADE_CYCLES;
    if (fades) state->faded = warps->cycle;
    uint32_t total = 0;
    for (uint32_t position = 0; position < warps->count; position++) {
        uint32_t *score = &state->scores[warps->slot[position]];
        if (fades && *score) --*score;
        total += *score;
    }
    return total;
}

static uint32_t pick(void *memory, const HdWarps *warps, uint32_t ready) {
    // Positions are in order of age, so the low bits are the oldest warps.
    uint32_t held = total_score(memory, warps) / SCORE_FOR_A_WARP;
    uint32_t allowed = ready & ((1U << (held < warps->count ? warps->count - held : 1)) - 1);
    if (!allowed) return HD_POLICY_NONE;
    return allowed >> warps->last & 1 ? warps->last : (uint32_t)__builtin_ctz(allowed);
}

const HdWarpPolicy hd_warp_policy = {
    .state_bytes = sizeof(State),
    .pick = pick,
    .started = started,
    .missed = missed,
    .evicted = evicted,
};
