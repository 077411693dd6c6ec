// A DRAM channel, with its open rows and its queue.
#pragma once

#include <math.h>

#include "base/vector.h"
#include "sim/lines.h"
#include "sim/model.h"
#include "sim/policy/state.h"

enum {
    ROW_LINES = 8,            // in a channel's open row
    LOAD_CYCLES = 1000,       // over which a channel's load is averaged
    CHANCE_CYCLES = 256,      // for which neighbouring lines share their luck
    READ_QUEUE_CYCLES = 8000, // chosen: the most that a channel's waiting reads may amount to
};

typedef struct {
    double free;             // when it finishes what it has been given
    double load, write_load; // the shares of the time before `loaded_at` that it was busy
    double loaded_at;
    uint32_t open_rows[HD_DRAM_BANKS];
    uint32_t used_at[HD_DRAM_BANKS]; // the low bits of a cycle
    bool is_writing;
} DramChannel;

static inline HdDramRequest dram_request(const GpuModel *model, Line line, uint32_t sectors,
                                         bool is_write, uint64_t cycle) {
    uint32_t row = line / (ROW_LINES * model->l2_slices);
    return (HdDramRequest){.cycle = cycle,
                           .line = line,
                           .row = row,
                           .bank = (uint8_t)scale(spread(row), HD_DRAM_BANKS),
                           .sectors = (uint8_t)sectors,
                           .is_write = is_write};
}

// An even chance, of which a request can draw several. Two lines in a row lie in one bank.
static inline uint32_t dram_chance(Line line, uint64_t cycle, uint32_t draw) {
    return (uint32_t)(scramble((cycle / CHANCE_CYCLES << 32 | line / 2) * 2 + draw) >> 32);
}

// What a read takes on an idle channel.
static inline uint32_t dram_latency(const GpuModel *model, Line line, uint64_t cycle) {
    uint32_t chance = dram_chance(line, cycle, 0), other = spread(chance);
    double left = model->dram_refresh_share - chance * 0x1p-32;
    double refresh = left > 0 ? left / model->dram_refresh_share * model->dram_refresh_cycles : 0;
    return model->dram_latency + (uint32_t)refresh +
           scale(scale(other, scale(other, other)), model->dram_latency_spread);
}

// A controller reorders requests among its banks, and holds reads back while it drains a batch of
// writes. So reads wait long before the channel is saturated. Their waits are drawn from a
// distribution whose mean follows the load, as measured. Even a few writes cost much, since
// batches grow in size as well as in number.
static inline double dram_contention(const DramChannel *channel, const GpuModel *model,
                                     const HdDramRequest *request) {
    const double most_load = 0.9; // beyond it, requests queue in order
    double load = MIN(channel->load, most_load), crowding = 1 / sqrt(1 - load);
    double chance = dram_chance(request->line, request->cycle, 1) * 0x1p-32;
    double square = chance * chance, fourth = square * square;
    double mean = model->dram_conflict_cycles * load +
                  model->dram_drain_cycles * sqrt(MIN(channel->write_load, load));
    return mean * crowding * (1.8 * chance + 0.9 * fourth * fourth); // whose mean is 1
}

// Writes have a queue of their own. So where reads saturate a channel, they wait and stores do not.
static inline double dram_write_wait(const DramChannel *channel, double backlog) {
    if (channel->load <= 0) return backlog;
    return MAX(backlog - READ_QUEUE_CYCLES * (1 - channel->write_load / channel->load), 0);
}

static inline double dram_busy_cycles(DramChannel *channel, const GpuModel *model,
                                      double sector_cycles, const HdDramRequest *request,
                                      double start) {
    uint32_t burst = MIN(model->dram_fill_sectors, 2);
    double cycles = MAX(sector_count(request->sectors), burst) * sector_cycles;
    uint32_t *open = &channel->open_rows[request->bank];
    // A row stays open for requests that join the queue while its last one is still there.
    int32_t unused = (int32_t)((uint32_t)request->cycle - channel->used_at[request->bank]);
    // Writes are gathered by row, whenever they come.
    bool has_closed =
        !request->is_write && model->dram_open_cycles && unused > (int64_t)model->dram_open_cycles;
    channel->used_at[request->bank] = (uint32_t)(int64_t)start;
    if (*open != request->row || has_closed)
        cycles = MAX(cycles + model->dram_row_cycles,
                     model->dram_activate_cycles +
                         (request->is_write ? model->dram_recovery_cycles : 0));
    if (channel->is_writing != request->is_write) cycles += model->dram_turn_cycles;
    channel->is_writing = request->is_write;
    *open = request->row;
    return cycles;
}

// Gives the channel its next request, and returns how long that has waited.
static inline double dram_serve(DramChannel *channel, const GpuModel *model, double sector_cycles,
                                const HdDramRequest *request) {
    double arrival = (double)(int64_t)request->cycle, start = MAX(channel->free, arrival);
    double cycles = dram_busy_cycles(channel, model, sector_cycles, request, start);
    double kept = MAX(1 - MAX(arrival - channel->loaded_at, 0) * (1.0 / LOAD_CYCLES), 0);
    double added = cycles * (1.0 / LOAD_CYCLES);
    channel->free = start + cycles;
    channel->loaded_at = MAX(channel->loaded_at, arrival);
    channel->load *= kept;
    channel->write_load *= kept;
    double wait = request->is_write
                      ? dram_write_wait(channel, start - arrival)
                      : MAX(dram_contention(channel, model, request), start - arrival);
    channel->load += added;
    channel->write_load += request->is_write ? added : 0;
    return wait;
}

// Under a user's policy, a quantum's requests gather here, in order of arrival. The built-in one
// keeps that order, so it needs no queue.
typedef struct {
    DramChannel *channel;
    void *state;
    VECTOR(HdDramRequest) requests;
} DramQueue;

// What a request's ticket stands for.
typedef struct {
    uint64_t *counters; // the policies', of its launch
    double wait;
} DramTicket;

// Serves them all, in the policy's order, and sets their tickets' waits.
void dram_drain(DramQueue *queue, const HdDramPolicy *policy, const GpuModel *model,
                double sector_cycles, DramTicket *tickets);
