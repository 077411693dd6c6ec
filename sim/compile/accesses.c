// Writing loads and stores of a usual shape, and counting their sectors and passes.
#include "isa/lanes/lane.h"
#include "sim/compile/site.h"
#include "sim/exec/marks.h"
#include "sim/memory/banks.h"

static Site site_of(const Step *step, const AccessProfile *profile) {
    const MachineInst *inst = &step->inst;
    Site site = {.step = step,
                 .profile = profile,
                 .shape = usual_shape(profile, step),
                 .space = profile->space,
                 .size = step->access_bytes,
                 .element = MIN(type_bytes(inst->form.type), 4),
                 .first_value = 1U + has_wide_address(inst->form),
                 .lanes = UINT32_MAX};
    site.words = site.size / site.element;
    if (site.shape == SHAPE_FIXED) site.offsets = profile->offsets, site.lanes = profile->mask;
    EACH_LANE (lane, site.lanes) {
        if (site.shape == SHAPE_RUN) site.offsets.lane[lane] = lane * site.size;
        site.span = MAX(site.span, site.offsets.lane[lane]);
        if (site.offsets.lane[lane] % site.size) site.shape = SHAPE_IRREGULAR;
    }
    return site;
}

// What the interpreter counts for the site's lanes, with their origin at `origin`: sectors and
// bytes, or passes and conflicts.
static void measure(const Site *site, uint32_t origin, uint32_t amounts[2]) {
    Pattern pattern = {0};
    Access access = {.size = site->size,
                     .kind = site->step->access_kind,
                     .step = site->step,
                     .pattern = &pattern};
    access_select(&access, site->offsets.lane, origin, site->lanes);
    if (site->space == SPACE_GLOBAL) {
        global_learn_footprint(&access);
        amounts[0] = pattern.sectors, amounts[1] = pattern.bytes;
        return;
    }
    Passes passes = shared_passes(NULL, &access);
    amounts[0] = passes.taken, amounts[1] = passes.taken - passes.needed;
}

// The amounts depend on where the origin lies in a sector, or in a bank's word.
static const char *measured(Writer *writer, const Site *site, const char *origin) {
    uint32_t period = site->space == SPACE_GLOBAL ? SECTOR_BYTES : MAX(site->size, 4);
    const char *tables[2] = {"", ""};
    uint32_t first[2], amounts[2];
    bool varies[2] = {false, false};
    measure(site, 0, first);
    for (uint32_t at = 0; at < period; at += site->size) {
        measure(site, at, amounts);
        for (uint32_t i = 0; i < 2; i++) {
            tables[i] = TEXT(writer, "%s\\x%x", tables[i], amounts[i]);
            varies[i] |= amounts[i] != first[i];
        }
    }
    for (uint32_t i = 0; i < 2; i++)
        tables[i] = varies[i] ? TEXT(writer, "u\"%s\"[%s %% %u / %u]", tables[i], origin, period,
                                     site->size)
                              : TEXT(writer, "%u", first[i]);
    return TEXT(writer, "%s, %s", tables[0], tables[1]);
}

static const char *amounts_of(Writer *writer, const Site *site) {
    const char *mask = site->mask;
    // The same text for accesses that count alike, which then share a tally.
    uint32_t period = site->space == SPACE_GLOBAL ? SECTOR_BYTES : 4;
    const char *origin =
        TEXT(writer, "(address%u + %u)", site->group, (uint32_t)site->step->inst.offset % period);
    if (site->space == SPACE_LOCAL)
        return TEXT(writer, "%u * run_sectors(0, %s, 4), 0", site->words, mask);
    if (site->space != SPACE_GLOBAL && site->space != SPACE_SHARED) return "0, 0";
    if (site->space == SPACE_SHARED || site->shape == SHAPE_FIXED)
        return measured(writer, site, origin);
    const char *bytes = TEXT(writer, "LANE_COUNT(%s) * %u", mask, site->size);
    if (site->shape == SHAPE_RUN)
        return TEXT(writer, "run_sectors(%s, %s, %u), %s", origin, mask, site->size, bytes);
    return TEXT(writer, "1, %1$s < %2$u ? %1$s : %2$u", bytes, MAX(site->size, 4));
}

// The greatest of the site's offsets up to a marked part after `from`, or else the next.
static uint32_t next_marked(const Site *site, uint32_t from) {
    uint32_t within = from, beyond = site->span;
    EACH_LANE (lane, site->lanes) {
        uint32_t offset = site->offsets.lane[lane];
        if (offset <= from + MARKED_BYTES) within = MAX(within, offset);
        if (offset > from) beyond = MIN(beyond, offset);
    }
    return MAX(within, beyond);
}

// As mark_lines. Lanes between two that are at most a part apart touch no other part.
static void write_marks(Writer *writer, const Site *site) {
    WRITE(writer, "if (%s && (allocation = %s, allocation_marks)) {", site->mask, site->allocation);
    WRITE(writer,
          "u8 *marks = allocation_marks + (%u | warp_l2_half) - allocation_address / %u * %u, mark "
          "= grid_mark;",
          site->step->access_kind == ACCESS_LOAD ? 0 : MARK_WRITE, MARKED_BYTES, MARKS_PER_PART);
    const char *start = TEXT(writer, "marks[(%s + ", site->address);
    const char *end = TEXT(writer, ") / %u * %u] = mark", MARKED_BYTES, MARKS_PER_PART);
    if (site->shape == SHAPE_RUN) {
        uint32_t width = MIN(MARKED_BYTES / site->size, WARP_SIZE);
        for (uint32_t first = 0; first < WARP_SIZE; first += width)
            WRITE(writer,
                  "if (%1$s) %2$sFIRST_LANE(%1$s) * %3$u%4$s, %2$sLAST_LANE(%1$s) * %3$u%4$s;",
                  TEXT(writer, "%s & %#xU", site->mask, (uint32_t)low_bits(width) << first), start,
                  site->size, end);
    } else {
        WRITE(writer, "%s0%s;", start, end);
        for (uint32_t offset = 0; offset < site->span;)
            WRITE(writer, "%s%u%s;", start, offset = next_marked(site, offset), end);
    }
    WRITE(writer, "}");
}

bool write_access(Writer *writer, const Step *step) {
    if (step->access_kind == ACCESS_ATOMIC) return false;
    Site site = site_of(step, writer->plan->profile->steps[writer->state.pc].access);
    if (site.shape == SHAPE_IRREGULAR || !can_transfer(&site)) return false;
    // The interpreter looks for hazards.
    if (site.space == SPACE_SHARED && writer->plan->kernel->uses_async_proxy) return false;
    check_site(writer, &site);
    (step->access_kind == ACCESS_LOAD ? write_load : write_store)(writer, &site);
    if (site.space == SPACE_GLOBAL) write_marks(writer, &site);
    count_access(writer, site.space, site.mask,
                 TEXT(writer, "LANE_COUNT(%s), %s", site.mask, amounts_of(writer, &site)));
    return true;
}
