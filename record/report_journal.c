// An entry is its length and then its members. One function for each kind of entry lists them, and
// serves both to write and to read.
#include "record/report_journal.h"

#include <string.h>
#include <unistd.h>

#include "base/error.h"

typedef struct {
    Arena *arena;
    ByteVector *output;     // when writing
    const char *next, *end; // when reading
} Codec;

static const char *take(Codec *codec, size_t size) {
    if (size > (size_t)(codec->end - codec->next))
        fail_input("the program wrote over the channel that carries its report");
    codec->next += size;
    return codec->next - size;
}

static void code_bytes(Codec *codec, void *bytes, size_t size) {
    if (!size) return;
    if (!codec->output) {
        memcpy(bytes, take(codec, size), size);
        return;
    }
    VECTOR_RESERVE(codec->arena, *codec->output, codec->output->count + (uint32_t)size);
    memcpy(codec->output->items + codec->output->count, bytes, size);
    codec->output->count += (uint32_t)size;
}

#define CODE(codec, member) code_bytes(codec, &(member), sizeof(member))

// A text that has been read points into the entry.
static void code_text(Codec *codec, const char **text) {
    uint32_t size = codec->output && *text ? (uint32_t)strlen(*text) + 1 : 0;
    CODE(codec, size);
    if (codec->output)
        code_bytes(codec, (char *)*text, size);
    else
        *text = size ? take(codec, size) : NULL;
}

// Returns the items: those given when writing, a copy when reading.
static void *code_array(Codec *codec, const void *items, uint32_t count, size_t size) {
    if (!codec->output) return arena_copy(codec->arena, take(codec, count * size), count * size);
    code_bytes(codec, (void *)items, count * size);
    return (void *)items;
}

static const HdProfile *code_profiles(Codec *codec, const HdProfile *given, uint32_t count) {
    HdProfile *profiles = code_array(codec, given, count, sizeof *given);
    for (uint32_t i = 0; i < count; i++) {
        // Lines come in runs from one file.
        bool repeats = codec->output && i > 0 && profiles[i].name == profiles[i - 1].name;
        CODE(codec, repeats);
        if (!repeats) code_text(codec, &profiles[i].name);
        if (repeats && i > 0 && !codec->output) profiles[i].name = profiles[i - 1].name;
    }
    return profiles;
}

static void code_launch(Codec *codec, HdLaunchRecord *record, HdLaunch *launch, Metrics *metrics) {
    CODE(codec, *record);
    CODE(codec, *launch);
    CODE(codec, *metrics);
    code_text(codec, &record->kernel);
    code_text(codec, &record->file);
    record->launch = launch;
    record->lines = code_profiles(codec, record->lines, record->line_count);
    record->parts = code_profiles(codec, record->parts, record->part_count);
    HdMetric *counters =
        code_array(codec, record->counters, record->counter_count, sizeof *counters);
    for (uint32_t i = 0; i < record->counter_count; i++) code_text(codec, &counters[i].name);
    record->counters = counters;
    HdLaunchNote *note = &launch->note;
    code_text(codec, &note->coroutine);
    code_text(codec, &note->subroutine);
    note->queue_lengths =
        code_array(codec, note->queue_lengths, note->queue_count, sizeof(uint32_t));
}

static void code_entry(Codec *codec, JournalEntry *entry, HdLaunch *launch, Metrics *metrics) {
    CODE(codec, entry->kind);
    if (entry->kind == ENTRY_LAUNCH) {
        code_launch(codec, &entry->record, launch, metrics);
    } else if (entry->kind == ENTRY_TRANSFER) {
        CODE(codec, entry->transfer);
    } else if (entry->kind == ENTRY_FAULT) {
        CODE(codec, entry->fault);
        code_text(codec, &entry->fault.message);
        code_text(codec, &entry->fault.kernel);
        code_text(codec, &entry->fault.file);
    } else if (entry->kind == ENTRY_BUFFER) {
        CODE(codec, entry->buffer);
        code_text(codec, &entry->buffer.name);
    } else {
        CODE(codec, entry->error);
        CODE(codec, entry->process);
        code_text(codec, &entry->text);
    }
}

void journal_encode(Arena *arena, ByteVector *bytes, const JournalEntry *entry) {
    JournalEntry copy = *entry;
    if (entry->kind == ENTRY_DEVICE) copy.process = (uint32_t)getpid();
    HdLaunch launch = entry->record.launch ? *entry->record.launch : (HdLaunch){0};
    Metrics metrics;
    if (entry->kind == ENTRY_LAUNCH) metrics = metrics_of_record(&entry->record);
    Codec codec = {.arena = arena, .output = bytes};
    uint32_t start = bytes->count, size = 0;
    CODE(&codec, size);
    code_entry(&codec, &copy, &launch, &metrics);
    size = bytes->count - start - (uint32_t)sizeof size;
    memcpy(bytes->items + start, &size, sizeof size);
}

void journal_refuse(Arena *arena, Channel *journal, const HdError *error) {
    error_print(error);
    ByteVector entry = {0};
    journal_encode(arena, &entry,
                   &(JournalEntry){ENTRY_ERROR, error->message, .error = error->kind});
    channel_write(journal, entry.items, entry.count);
    _exit(error_exit_status(error->kind));
}

static void apply(Report *report, JournalEntry *entry, const Metrics *metrics) {
    const char *text = entry->text ? arena_format(report->arena, "%s", entry->text) : NULL;
    switch (entry->kind) {
    case ENTRY_DEVICE:
        report_add_device(report, text);
        VECTOR_PUSH(report->arena, report->processes, entry->process);
        break;
    case ENTRY_LAUNCH: report_add_launch(report, &entry->record, metrics); break;
    case ENTRY_TRANSFER: report_add_transfer(report, &entry->transfer); break;
    case ENTRY_WARNING: VECTOR_PUSH(report->arena, report->warnings, text); break;
    case ENTRY_FAULT:
        report_add_fault(report, &entry->fault);
        if (!entry->fault.is_warning) report->outcome = OUTCOME_FAULT;
        break;
    case ENTRY_BUFFER:
        entry->buffer.name = arena_format(report->arena, "%s", entry->buffer.name);
        VECTOR_PUSH(report->arena, report->buffers, entry->buffer);
        break;
    case ENTRY_ERROR:
        report->outcome = outcome_of_error(entry->error);
        report->error = text;
        break;
    case ENTRY_PROGRESS: break;
    }
}

const char *journal_decode(Report *report, ByteVector *bytes) {
    const char *progress = NULL;
    Arena *scratch = arena_child(report->arena);
    uint32_t used = 0, size;
    while (bytes->count - used >= sizeof size) {
        memcpy(&size, bytes->items + used, sizeof size);
        if (bytes->count - used - sizeof size < size) break;
        const char *start = bytes->items + used + sizeof size;
        Codec codec = {.arena = scratch, .next = start, .end = start + size};
        JournalEntry entry = {0};
        HdLaunch launch;
        Metrics metrics;
        code_entry(&codec, &entry, &launch, &metrics);
        apply(report, &entry, &metrics);
        if (entry.kind == ENTRY_PROGRESS) progress = arena_format(report->arena, "%s", entry.text);
        used += (uint32_t)sizeof size + size;
    }
    VECTOR_DROP_FRONT(*bytes, used);
    arena_destroy(scratch);
    return progress;
}
