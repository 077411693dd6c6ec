// Words that streams write, or wait for. A stream that waits stays running, and its word is looked
// at on cycles that depend on nothing but the timeline.
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "sim/timeline/timeline.h"

// Two looks are apart by one part in so many of the wait so far, within these bounds.
enum { LOOK_GROWTH = 1024, SHORTEST_PAUSE_US = 1, LONGEST_PAUSE_US = 1000 };

// Stops the chip, and returns NULL, if the stream may not use the word.
static uint8_t *find_word(Chip *chip, const HdSignal *signal) {
    bool writes = signal->kind == HD_SIGNAL_WRITE;
    uint8_t *word = memory_view(&chip->memory, signal->address, signal->bytes);
    AddressRange range = {signal->address, signal->bytes};
    if (word && !restrictions_first_denied(&chip->memory.restrictions, range, writes)) return word;
    const char *message = arena_format(chip->arena, "a stream %s address 0x%lx, which is %s",
                                       writes ? "writes" : "waits at", signal->address,
                                       address_text(chip->arena, &chip->memory, signal->address));
    chip_stop_with(chip, &(HdFault){HD_FAULT_ADDRESS, .message = message});
    return NULL;
}

static bool passes(const HdSignal *signal, uint64_t word) {
    uint32_t spare_bits = 64 - 8 * signal->bytes;
    switch (signal->kind) {
    case HD_SIGNAL_AT_LEAST: return (int64_t)((word - signal->value) << spare_bits) >= 0;
    case HD_SIGNAL_EQUAL: return word == signal->value;
    case HD_SIGNAL_AND: return word & signal->value;
    default: return ~(word | signal->value) << spare_bits;
    }
}

// Returns whether the signal is done with.
static bool try_signal(Chip *chip, const HdSignal *signal) {
    uint8_t *place = find_word(chip, signal);
    if (!place) return false;
    if (signal->kind == HD_SIGNAL_WRITE) {
        memcpy(place, &signal->value, signal->bytes);
        memory_note_written(&chip->memory, signal->address, signal->bytes, 0);
        return true;
    }
    uint64_t word = 0;
    memcpy(&word, place, signal->bytes);
    return passes(signal, word);
}

// Ends the stream's head, or has it looked at again. Returns whether it has ended.
static bool look(Timeline *timeline, Stream *stream, uint64_t cycle) {
    if (try_signal(timeline->chip, &stream_head(stream)->signal)) {
        timeline_finish_head(timeline, stream, cycle);
        if (!timeline->chip->grids.count) polling_restart(&timeline->polling, cycle);
        return true;
    }
    uint64_t pause = MIN((cycle - stream->free_at.cycle) / LOOK_GROWTH,
                         timeline_cycles(timeline, LONGEST_PAUSE_US));
    pause = MAX(pause, timeline_cycles(timeline, SHORTEST_PAUSE_US)) + 1;
    timeline->next_signal_look = MIN(timeline->next_signal_look, cycle + pause);
    return false;
}

void signal_start(Timeline *timeline, HdStream stream, uint64_t cycle) {
    look(timeline, &timeline->streams.items[stream], cycle);
}

// The program's other threads, and a host function, may yet write the word or queue work.
static bool may_get_help(const Timeline *timeline) {
    const Functions *functions = &timeline->functions;
    return !functions->are_dropped && (functions->is_busy || !thread_is_alone());
}

// The watchdog, for a device that has done nothing but wait.
static bool is_hopeless(Timeline *timeline, SimHostState host) {
    Chip *chip = timeline->chip;
    uint64_t began = timeline->polling.began;
    bool is_overdue =
        began && timeline->now > MAX(began, chip->excused_until) + chip_cycle_limit(chip);
    if (host != SIM_AWAY && !(is_overdue && may_get_help(timeline))) return is_overdue;
    chip->excused_until = timeline->now;
    return false;
}

static void give_up(Chip *chip, const HdSignal *signal) {
    const char *message =
        arena_format(chip->arena,
                     "watchdog: a stream still waited for the value at address 0x%lx after %lu "
                     "cycles in which no other work could run (--max-cycles sets the limit)",
                     signal->address, chip_cycle_limit(chip));
    chip_stop_with(chip, &(HdFault){HD_FAULT_WATCHDOG, .message = message});
}

// Looking costs so little that the device would otherwise run far ahead of whoever it waits for.
static void keep_to_real_time(const Timeline *timeline) {
    double seconds = timeline_seconds(timeline, timeline->next_signal_look - timeline->now);
    struct timespec pause = timespec_of((int64_t)(seconds * NANOSECONDS));
    LIBC(nanosleep)(&pause, NULL);
}

SimState signals_look(Timeline *timeline, bool is_idle, SimHostState host) {
    Chip *chip = timeline->chip;
    uint64_t cycle = MAX(timeline->next_signal_look, chip->grids.count ? chip->now : 0);
    timeline->now = MAX(timeline->now, cycle);
    timeline->next_signal_look = NEVER;
    // This comes first, since a thread may write its word and end.
    bool is_last_look = is_idle && is_hopeless(timeline, host);
    const HdSignal *unmet = NULL;
    // Backwards, since a stream that falls idle leaves the list.
    for (uint32_t i = timeline->busy_streams.count; i-- && !chip->fault;) {
        Stream *stream = &timeline->streams.items[timeline->busy_streams.items[i]];
        if (!stream->is_running || stream_head(stream)->kind != WORK_SIGNAL) continue;
        if (look(timeline, stream, cycle))
            is_idle = false;
        else
            unmet = &stream_head(stream)->signal;
    }
    if (is_idle && unmet && is_last_look && !chip->fault) give_up(chip, unmet);
    if (!is_idle || chip->fault) return SIM_BUSY;
    SimState state = polling_note_idle(&timeline->polling, timeline->now);
    if (state == SIM_STUCK && host == SIM_WAITING) keep_to_real_time(timeline);
    return state;
}
