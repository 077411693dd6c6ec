// The source view: what each line of a kernel did in the whole run.
#include <stdlib.h>

#include "base/error.h"
#include "viz/views/views.h"

enum { CONTEXT_LINES = 2, ROW = 18, NUMBER_WIDTH = 46 };

typedef enum { ROW_FILE, ROW_GAP, ROW_CONTEXT, ROW_COUNTED } RowKind;

typedef struct {
    RowKind kind;
    uint32_t file, line;
    double executions, instructions, lanes, cost, requests, sectors, shared_requests, passes;
    float stalls[TRACE_STALLS];
} Row;

typedef VECTOR(Row) Rows;

// The kernel's own cost is in warp cycles, or in instructions where it was not timed.
static void add_step(Row *row, const TraceStep *step, bool is_timed) {
    row->executions = fmax(row->executions, (double)step->instructions);
    row->instructions += (double)step->instructions;
    row->lanes += (double)step->lanes;
    row->cost += (double)(is_timed ? step->warp_cycles : step->instructions);
    row->requests += (double)step->requests;
    row->sectors += (double)step->sectors;
    row->shared_requests += step->wavefronts ? (double)step->instructions : 0;
    row->passes += (double)step->wavefronts;
    // The sampled shares are scaled to the cycles that were counted.
    float sampled = 0;
    for (uint32_t i = 0; i < TRACE_STALLS; i++) sampled += step->stalls[i];
    for (uint32_t i = 0; i < TRACE_STALLS && sampled > 0; i++)
        row->stalls[i] += step->stalls[i] / sampled * (float)step->warp_cycles;
}

static int by_place(const void *a, const void *b) {
    const Row *first = a, *second = b;
    if (first->file != second->file) return first->file < second->file ? -1 : 1;
    return (first->line > second->line) - (first->line < second->line);
}

static Rows count_lines(Viewer *viewer, Row *total) {
    const Trace *trace = viewer->trace;
    TraceRange code = trace->kernels.items[viewer->kernel].steps;
    bool is_timed = false;
    VECTOR_EACH (launch, trace->launches)
        is_timed |= launch->kernel == viewer->kernel && launch->is_timed;
    Rows rows = {0};
    Map indices = {0};
    for (uint32_t pc = 0; pc < code.count; pc++) {
        const TraceStep *step = &trace->steps.items[code.first + pc];
        if (!step->instructions) continue;
        uint32_t place[] = {step->file, step->line}, index = map_get(&indices, place, sizeof place);
        if (index == NONE) {
            map_put(viewer->scratch, &indices, place, sizeof place, index = rows.count);
            VECTOR_PUSH(viewer->scratch, rows,
                        (Row){.kind = ROW_COUNTED, .file = step->file, .line = step->line});
        }
        ENSURE(rows.items);
        add_step(&rows.items[index], step, is_timed);
        add_step(total, step, is_timed);
    }
    if (rows.items) qsort(rows.items, rows.count, sizeof *rows.items, by_place);
    return rows;
}

// Puts a heading before each file, and a few lines round those that ran.
static Rows lay_out(Viewer *viewer, const Rows *counted) {
    Rows rows = {0};
    uint32_t next = 0;
    for (uint32_t i = 0; i < counted->count; i++) {
        const Row *row = &counted->items[i];
        Row other = {.file = row->file};
        if (i == 0 || row[-1].file != row->file) {
            VECTOR_PUSH(viewer->scratch, rows, other);
            next = 0;
        }
        uint32_t from = MAX(row->line, CONTEXT_LINES + 1) - CONTEXT_LINES;
        uint32_t to =
            (uint32_t)MIN((uint64_t)row->line + CONTEXT_LINES, viewer->run->lines[row->file].count);
        if (i + 1 < counted->count && row[1].file == row->file) to = MIN(to, row[1].line - 1);
        other.kind = ROW_GAP;
        if (next > 1 && from > next) VECTOR_PUSH(viewer->scratch, rows, other);
        other.kind = ROW_CONTEXT;
        for (other.line = MAX(from, next); other.line < row->line; other.line++)
            VECTOR_PUSH(viewer->scratch, rows, other);
        VECTOR_PUSH(viewer->scratch, rows, *row);
        for (other.line = row->line + 1; row->line && other.line <= to; other.line++)
            VECTOR_PUSH(viewer->scratch, rows, other);
        next = other.line;
    }
    return rows;
}

typedef struct {
    Box text, executions, lanes, cost, sectors, passes;
} Cells;

static Cells cells_of(Box row) {
    Cells cells;
    cells.passes = cut_right(&row, 74);
    cells.sectors = cut_right(&row, 74);
    cells.cost = cut_right(&row, 230);
    cells.lanes = cut_right(&row, 116);
    cells.executions = cut_right(&row, 84);
    cells.text = row;
    return cells;
}

static void draw_figure(Viewer *viewer, Box cell, const char *text, bool is_poor) {
    if (strcmp(text, ABSENT) != 0)
        draw_text(viewer->drawing, right_of(cell) - 6, middle_of(cell),
                  PEN(is_poor ? WINE : INK, ALIGN_RIGHT, .is_bold = is_poor), "%s", text);
}

static void draw_counts(Viewer *viewer, Cells cells, const Row *row, double total, double highest) {
    Arena *arena = viewer->scratch;
    double lanes = fmin(row->lanes / row->instructions, TRACE_LANES);
    draw_figure(viewer, cells.executions, text_compact(arena, row->executions), false);
    draw_figure(viewer, cut_left(&cells.lanes, 50), text_fixed(arena, lanes, 1), false);
    Box bar = {cells.lanes.x, cells.lanes.y + 4, cells.lanes.w - 2, ROW - 8};
    draw_box(viewer->drawing, bar, RULE);
    bar.w *= (float)lanes / TRACE_LANES;
    draw_box(viewer->drawing, bar, ROSE);
    draw_figure(viewer, cut_left(&cells.cost, 62),
                text_percent(arena, 100 * ratio_of(row->cost, total)), false);
    if (highest > 0)
        draw_stall_bar(viewer,
                       (Box){cells.cost.x, cells.cost.y + 3,
                             cells.cost.w * (float)(row->cost / highest), ROW - 6},
                       row->stalls);
    double sectors = ratio_of(row->sectors, row->requests);
    double passes = ratio_of(row->passes, row->shared_requests);
    draw_figure(viewer, cells.sectors, text_fixed(arena, sectors, 1), sectors > 16);
    draw_figure(viewer, cells.passes, text_fixed(arena, passes, 1), passes > 4);
}

static void draw_text_of(Viewer *viewer, Box cell, const Row *row) {
    Drawing *drawing = viewer->drawing;
    const Trace *trace = viewer->trace;
    float y = middle_of(cell);
    if (row->kind == ROW_FILE) {
        draw_text(drawing, cell.x + 4, y, PEN(INDIGO, .is_bold = true, .room = cell.w), "%s",
                  basename(trace_text(trace, trace->files.items[row->file].path)));
        return;
    }
    Box number = cut_left(&cell, NUMBER_WIDTH);
    Pen pen = PEN(FAINT, ALIGN_RIGHT, .size = SMALL);
    if (row->kind == ROW_GAP) draw_text(drawing, right_of(number) - 10, y, pen, "…");
    if (row->line) draw_text(drawing, right_of(number) - 10, y, pen, "%u", row->line);
    if (row->kind != ROW_GAP)
        draw_text(drawing, cell.x, y,
                  PEN(row->kind == ROW_COUNTED && row->line ? INK : FAINT, .room = cell.w), "%s",
                  row->line ? run_line(viewer->run, row->file, row->line) : "(no source line)");
}

static void draw_column_heads(Viewer *viewer, Box box) {
    Cells cells = cells_of(box);
    const struct {
        Box box;
        const char *upper, *lower;
    } heads[] = {{cells.executions, "executions", "by warps"},
                 {cells.lanes, "active lanes", "of 32"},
                 {cells.cost, "share of warp time,", "and what it was spent on"},
                 {cells.sectors, "sectors", "/request"},
                 {cells.passes, "shared", "passes"}};
    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        Pen pen = PEN(FAINT, ALIGN_RIGHT, .size = SMALL);
        float x = right_of(heads[i].box) - 6;
        draw_text(viewer->drawing, x, box.y + 8, pen, "%s", heads[i].upper);
        draw_text(viewer->drawing, x, box.y + 21, pen, "%s", heads[i].lower);
    }
    draw_box(viewer->drawing, cut_bottom(&box, 1), GREY);
}

static void draw_kernel_tabs(Viewer *viewer, Box room) {
    const Trace *trace = viewer->trace;
    enum { BEFORE = 2, WIDEST = 40 };
    for (uint32_t i = MAX(viewer->kernel, BEFORE) - BEFORE; i < trace->kernels.count; i++) {
        float text = (float)MIN(text_width(kernel_name(trace, i)), WIDEST) * CHARACTER;
        if (text + 16 > room.w) break;
        Box tab = cut_left(&room, text + 16);
        tab = (Box){tab.x, tab.y + 2, tab.w, tab.h - 4};
        bool is_shown = i == viewer->kernel;
        draw_box(viewer->drawing, tab, is_shown ? INDIGO : PANEL);
        draw_text(viewer->drawing, tab.x + 8, middle_of(tab),
                  PEN(is_shown ? PAPER : INK, .room = text), "%s", kernel_name(trace, i));
        if (take_click(viewer, tab)) viewer_choose_kernel(viewer, i);
        cut_left(&room, 6);
    }
}

// The selected line's row; the costliest one's if nothing has been chosen. Takes pending steps.
static int chosen_row(Viewer *viewer, const Rows *rows) {
    int chosen = -1, costliest = 0;
    for (int i = 0; i < (int)rows->count; i++) {
        const Row *row = &rows->items[i];
        if (row->line && row->cost > rows->items[costliest].cost) costliest = i;
        if (row->kind == ROW_COUNTED && row->file == viewer->file && row->line == viewer->line)
            chosen = i;
    }
    bool is_kept = chosen >= 0 && viewer->has_chosen && !viewer->line_step;
    if (is_kept || !rows->count) return chosen;
    if (chosen < 0 || !viewer->has_chosen) chosen = costliest;
    int direction = viewer->line_step < 0 ? -1 : 1;
    for (int i = chosen + direction; viewer->line_step && i >= 0 && i < (int)rows->count;
         i += direction)
        if (rows->items[i].kind == ROW_COUNTED) chosen = i, viewer->line_step -= direction;
    select_line(viewer, rows->items[chosen].file, rows->items[chosen].line);
    viewer->shows_choice = true;
    return chosen;
}

void view_source(Viewer *viewer, Box box) {
    Row total = {0};
    Rows counted = count_lines(viewer, &total), rows = lay_out(viewer, &counted);
    int chosen = chosen_row(viewer, &rows);
    draw_kernel_tabs(viewer, draw_heading(viewer, &box, "Kernel"));
    draw_stall_legend(viewer, cut_bottom(&box, HEADING), total.stalls);
    Box heads = cut_top(&box, 32);
    draw_column_heads(viewer, heads);

    int fitting = (int)(box.h / ROW);
    if (viewer->shows_choice && (chosen < viewer->scroll || chosen >= viewer->scroll + fitting))
        viewer->scroll = chosen - fitting / 2;
    viewer->shows_choice = false;
    viewer->scroll = MAX(0, MIN(viewer->scroll, (int)rows.count - fitting));
    if ((int)rows.count > fitting) {
        float unit = box.h / (float)rows.count;
        draw_box(viewer->drawing,
                 (Box){right_of(box) + 4, box.y + unit * (float)viewer->scroll, 4,
                       unit * (float)fitting},
                 GREY);
    }
    if (viewer->scroll > 0)
        draw_text_of(viewer, cells_of(cut_bottom(&heads, ROW + 4)).text,
                     &(Row){.file = rows.items[viewer->scroll - 1].file});
    double highest = 0;
    VECTOR_EACH (row, counted) highest = fmax(highest, row->cost);
    for (int i = viewer->scroll; i < MIN(viewer->scroll + fitting, (int)rows.count); i++) {
        const Row *row = &rows.items[i];
        Box line = cut_top(&box, ROW);
        if (i == chosen || row->kind == ROW_FILE)
            draw_box(viewer->drawing, line, i == chosen ? HIGHLIGHT : PANEL);
        draw_text_of(viewer, cells_of(line).text, row);
        if (row->kind != ROW_COUNTED) continue;
        draw_counts(viewer, cells_of(line), row, total.cost, highest);
        if (is_hovered(viewer, line))
            TOOLTIP(viewer, "%s\n%s warp instructions\n%s",
                    run_place(viewer->scratch, viewer->run, row->file, row->line),
                    text_count(viewer->scratch, row->instructions),
                    describe_stalls(viewer->scratch, row->stalls));
        if (take_click(viewer, line)) select_line(viewer, row->file, row->line);
    }
}
