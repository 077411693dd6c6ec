#include "debug/history.h"

#include <semaphore.h>

#include "base/error.h"
#include "base/thread.h"
#include "debug/snapshot.h"
#include "isa/lanes.h"
#include "sim/observe/check.h"
#include "sim/observe/probes.h"

// Beyond this, the oldest launches are forgotten.
#define MOST_SAVED_BYTES (UINT64_C(1) << 30)

volatile sig_atomic_t history_is_interrupted;

typedef struct {
    Arena *arena;
    HdLaunch launch;
    Snapshot *memory;
    uint64_t index, now, start; // the last two are the chip's cycles
    uint32_t launch_cycles;
    uint64_t time; // before its first event
    bool is_first; // no thread of the program's was waiting for it, so a replay can start here
} PastLaunch;

// A machine, and the thread that runs it.
typedef struct {
    ProbeListener listener;
    History *history;
    Machine machine;
    sem_t turn;
    Halt halt;

    // Only a replay has these.
    Arena *arena;
    pthread_t thread;
    uint32_t launch;
    uint64_t until;
    bool is_abandoned, is_launch_over;
    HdError error;
} Player;

// A finding of the checks, and the latest event before it.
typedef struct {
    const char *message;
    uint64_t time;
} Untold;

struct History {
    Arena *arena;
    Player live, *replay;
    sem_t turn; // the debugger's
    EventTest *test;
    void *context;
    VECTOR(PastLaunch) launches;
    uint64_t saved_bytes;
    Kernels kernels;
    HdListener listener; // the runtime's
    const HdFault *fault;
    uint64_t fault_time;
    VECTOR(Untold) untold;
    uint64_t quantum; // the cycle at which the latest event's began
    void (*begin)(void *context);
    void *begin_context;
    bool has_begun, is_let_go;
};

// ---- Taking turns ----

static void await_turn(sem_t *turn) {
    while (sem_wait(turn) != 0) continue;
}

static void halt(Player *player, Halt why) {
    if (player->history->is_let_go) return;
    player->halt = why;
    sem_post(&player->history->turn);
    await_turn(&player->turn);
}

static Halt resume(Player *player, EventTest *test, void *context) {
    History *history = player->history;
    history->test = test;
    history->context = context;
    sem_post(&player->turn);
    await_turn(&history->turn);
    return player->halt;
}

static uint64_t end_of_launch(const History *history, uint32_t index) {
    return index + 1 < history->launches.count ? history->launches.items[index + 1].time
                                               : history->live.machine.time;
}

static void tell_findings(History *history) {
    check_tell_findings(history->live.machine.chip->checker);
    history->untold.count = 0;
}

// The checks would wait for the launch's end, to put the likeliest cause first. Here they wait for
// the quantum's, and the debugger then goes back to when the mistake was found.
static void follow_findings(History *history) {
    const Machine *machine = &history->live.machine;
    Checker *checker = machine->chip->checker;
    for (const HdFault *fault; (fault = check_untold(checker, history->untold.count));)
        VECTOR_PUSH(history->arena, history->untold, (Untold){fault->message, machine->time});
    if (history->quantum != machine->chip->now) tell_findings(history);
    history->quantum = machine->chip->now;
}

static void hear_probe(ProbeListener *listener, const Warp *warp, uint32_t lanes) {
    Player *player = (Player *)listener;
    History *history = player->history;
    Machine *machine = &player->machine;
    bool is_live = player == &history->live;
    if (history->is_let_go) return;
    const HdKernel *kernel = warp->grid->kernel;
    Event event = {machine->time + 1,
                   origin_probe(kernel->module->ir, kernel->code->origins[warp->pc]), warp,
                   &warp->steps[warp->pc].inst, .lanes = lanes};
    ENSURE(event.probe);
    machine->is_in_quantum = true;
    if (is_live) follow_findings(history);
    machine->time++;
    machine->event = &event;
    threads_begin_event(&machine->threads, &event);
    if (history->test && history->test(history->context, machine, &event))
        halt(player, HALT_GOAL);
    else if (history_is_interrupted && event.probe->kind == PROBE_LINE && event.lanes)
        halt(player, HALT_INTERRUPT);
    while (!is_live && machine->time >= player->until && !player->is_abandoned)
        halt(player, HALT_TIME);
    threads_end_event(&event);
    machine->event = NULL;
    machine->is_in_quantum = false;
    player->is_launch_over = !is_live && (player->is_abandoned ||
                                          machine->time == end_of_launch(history, player->launch));
    if (player->is_launch_over) hd_fail(HD_ERROR_FAULT, "the replay needs no more of this launch");
}

// ---- Replays ----

static ssize_t discard(void *cookie, const char *bytes, size_t size) {
    (void)cookie, (void)bytes;
    return (ssize_t)size;
}

static void begin_launch(Machine *machine, const PastLaunch *past) {
    if (past->is_first) {
        threads_close(&machine->threads);
        threads_open(&machine->threads, machine->chip->model);
    }
    machine->kernel = past->launch.kernel;
    machine->launch = past->index;
}

static void replay_launch(void *context) {
    Player *player = context;
    const History *history = player->history;
    const PastLaunch *past = &history->launches.items[player->launch];
    Chip *chip = player->machine.chip;
    snapshot_restore(past->memory, chip->arena, &chip->memory);
    begin_launch(&player->machine, past);
    Grid *grid = grid_create(chip->arena, &past->launch, chip->model);
    grid->index = past->index;
    grid->launch_cycles = past->launch_cycles;
    chip->now = past->now;
    chip_start(chip, grid, past->start);
    while (past->time >= player->until && !player->is_abandoned) halt(player, HALT_TIME);
    player->is_launch_over =
        player->is_abandoned || past->time == end_of_launch(history, player->launch);
    if (player->is_launch_over) return;
    uint64_t end;
    chip_run(chip, NEVER, &end);
    fail_input(
        "Launch %lu took another course when it was replayed. It may depend on what the host "
        "did while it ran.",
        past->index);
}

static void *run_replay(void *context) {
    Player *player = context;
    const History *history = player->history;
    SimOptions options = history->live.machine.chip->options;
    options.listener = (HdListener){0};
    options.recorder = NULL;
    options.check_races = options.check_init = options.check_all = false;
    FILE *nowhere = fopencookie(NULL, "w", (cookie_io_functions_t){.write = discard});
    lanes_enter();
    await_turn(&player->turn);
    for (; !player->is_abandoned; player->launch++) {
        Arena *arena = arena_create();
        Chip *chip = player->machine.chip = ARENA_NEW(arena, Chip, 1);
        chip_open(chip, arena, &options);
        chip_listen_to_probes(chip, &player->listener);
        chip->output = nowhere;
        player->is_launch_over = false;
        hd_protect(replay_launch, player, &player->error);
        while (!player->is_launch_over && !player->is_abandoned) halt(player, HALT_ERROR);
        chip_close(chip);
        arena_destroy(arena);
    }
    threads_close(&player->machine.threads);
    fclose(nowhere);
    return NULL;
}

static Player *start_replay(History *history, uint32_t launch) {
    Arena *arena = arena_create();
    Player *player = ARENA_NEW(arena, Player, 1);
    *player = (Player){.listener = {.probed = hear_probe, .is_replay = true},
                       .history = history,
                       .machine.time = history->launches.items[launch].time,
                       .arena = arena,
                       .launch = launch};
    sem_init(&player->turn, false, 0);
    player->thread = thread_start(run_replay, player);
    return player;
}

static void end_replay(Player *player) {
    if (!player) return;
    player->is_abandoned = true;
    sem_post(&player->turn);
    pthread_join(player->thread, NULL);
    arena_destroy(player->arena);
}

// A replay that fails or is interrupted is ended, unless it is the one that is shown.
static Halt replay_until(Player *player, uint64_t time, EventTest *test, void *context) {
    History *history = player->history;
    player->until = time;
    Halt why = resume(player, test, context);
    if (why != HALT_ERROR && (why != HALT_INTERRUPT || player == history->replay)) return why;
    HdError error = player->error;
    if (player == history->replay) history->replay = NULL;
    end_replay(player);
    if (why == HALT_INTERRUPT) fail_input("Interrupted.");
    hd_raise(&error);
}

// The launch from which a replay reaches this time soonest.
static uint32_t first_launch_before(const History *history, uint64_t time) {
    uint32_t index = history->launches.count - 1;
    const PastLaunch *launches = history->launches.items;
    while (index && (launches[index].time >= time || !launches[index].is_first)) index--;
    return index;
}

// ---- The debugger's side ----

const Machine *history_machine(const History *history) {
    return history->replay ? &history->replay->machine : &history->live.machine;
}

bool history_is_at_present(const History *history) {
    return !history->replay;
}

Halt history_present(const History *history) {
    return history->live.halt;
}

const HdFault *history_fault(const History *history, uint64_t *time) {
    *time = history->fault_time;
    return history->fault;
}

uint64_t history_start(const History *history) {
    return history->launches.items[0].time;
}

Kernels history_kernels(const History *history) {
    return history->kernels;
}

static void return_to_present(History *history) {
    end_replay(history->replay);
    history->replay = NULL;
}

Halt history_run(History *history, EventTest *test, void *context) {
    Player *live = &history->live;
    if (history->replay) {
        Halt why = replay_until(history->replay, live->machine.time, test, context);
        if (why != HALT_TIME) return why;
        return_to_present(history);
        if (live->halt >= HALT_RESET ||
            (live->halt == HALT_FAULT && history->fault->kind == live->machine.chip->fault))
            return live->halt;
    }
    return live->halt == HALT_END ? HALT_END : resume(live, test, context);
}

void history_go_to(History *history, uint64_t time) {
    Player *player = start_replay(history, first_launch_before(history, time));
    replay_until(player, time, NULL, NULL);
    return_to_present(history);
    history->replay = player;
}

typedef struct {
    EventTest *test;
    void *context;
    bool has_found;
} Search;

static bool note_match(void *context, const Machine *machine, const Event *event) {
    Search *search = context;
    search->has_found |= search->test(search->context, machine, event);
    return false;
}

bool history_search_back(History *history, EventTest *test, void *context) {
    Search search = {test, context, false};
    uint64_t end = history_machine(history)->time;
    while (!search.has_found && end > history_start(history)) {
        uint32_t launch = first_launch_before(history, end);
        Player *player = start_replay(history, launch);
        replay_until(player, end, note_match, &search);
        end_replay(player);
        end = history->launches.items[launch].time;
    }
    return search.has_found;
}

void history_let_go(History *history) {
    return_to_present(history);
    history->is_let_go = true;
    sem_post(&history->live.turn);
}

// ---- The program's side ----

static void forget_launches(History *history, uint32_t count) {
    PastLaunch *launches = history->launches.items;
    for (uint32_t i = 0; i < count; i++) {
        snapshot_free(launches[i].memory, &history->saved_bytes);
        arena_destroy(launches[i].arena);
    }
    VECTOR_DROP_FRONT(history->launches, count);
}

static void make_room(History *history) {
    for (uint32_t i = 1; i < history->launches.count && history->saved_bytes > MOST_SAVED_BYTES;
         i++)
        if (history->launches.items[i].is_first) forget_launches(history, i), i = 0;
}

static void note_kernel(History *history, const HdKernel *kernel) {
    VECTOR_EACH (known, history->kernels)
        if (*known == kernel) return;
    VECTOR_PUSH(history->arena, history->kernels, kernel);
}

static void hear_launch(ProbeListener *listener, const Grid *grid, uint64_t cycle) {
    Player *live = (Player *)listener;
    History *history = live->history;
    Machine *machine = &live->machine;
    if (history->is_let_go) return;
    const Snapshot *earlier =
        history->launches.count ? VECTOR_LAST(history->launches).memory : NULL;
    PastLaunch past = {arena_create(),
                       grid->launch,
                       snapshot_take(&machine->chip->memory, earlier, &history->saved_bytes),
                       grid->index,
                       machine->chip->now,
                       cycle,
                       grid->launch_cycles,
                       machine->time,
                       threads_are_idle(&machine->threads)};
    past.launch.arguments =
        arena_copy(past.arena, grid->launch.arguments, grid->launch.argument_bytes);
    past.launch.note = (HdLaunchNote){0};
    VECTOR_PUSH(history->arena, history->launches, past);
    make_room(history);
    note_kernel(history, grid->kernel);
    begin_launch(machine, &past);
    if (history->has_begun) return;
    history->has_begun = true;
    history->begin(history->begin_context);
    await_turn(&live->turn);
}

static void hear_fault(void *context, const HdFault *fault) {
    History *history = context;
    // What was found before the chip stopped may be why.
    if (fault->kind == history->live.machine.chip->fault) tell_findings(history);
    if (history->listener.faulted) history->listener.faulted(history->listener.context, fault);
    // These have no thread to look at.
    if (fault->kind >= HD_FAULT_UNAWAITED && fault->kind <= HD_FAULT_CHILD) return;
    history->fault = fault;
    history->fault_time = history->live.machine.time;
    VECTOR_EACH (untold, history->untold)
        if (untold->message == fault->message) history->fault_time = untold->time;
    halt(&history->live, HALT_FAULT);
}

static void pass_on_launch(void *context, const HdLaunchRecord *record) {
    History *history = context;
    const HdListener *listener = &history->listener;
    history->untold.count = 0;
    if (listener->launched) listener->launched(listener->context, record);
}

History *history_create(Arena *arena, void (*begin)(void *context), void *context) {
    History *history = ARENA_NEW(arena, History, 1);
    *history = (History){arena, .begin = begin, .begin_context = context};
    history->live = (Player){{hear_launch, hear_probe, false}, .history = history};
    sem_init(&history->turn, false, 0);
    sem_init(&history->live.turn, false, 0);
    return history;
}

void history_attach(History *history, HdDevice *device) {
    Chip *chip = history->live.machine.chip = sim_chip(device);
    history->listener = chip->options.listener;
    chip->options.listener = (HdListener){history, pass_on_launch, .faulted = hear_fault};
    chip_listen_to_probes(chip, &history->live.listener);
}

void history_detach(History *history, Halt why) {
    if (history->launches.count) halt(&history->live, why);
    forget_launches(history, history->launches.count);
    history->kernels.count = 0;
    threads_close(&history->live.machine.threads);
}
