// A coroutine's transition graph: its subroutines in a row, with arcs forward above them and back
// below, each as wide as its traffic.
#include "viz/views/views.h"

enum { NODE_HEIGHT = 40, ARC_SEGMENTS = 24, MOST_SITES = 16 };

// `to` is the number of subroutines for the edges by which instances finish.
typedef struct {
    uint32_t from, to, stored_bytes;
    double traffic; // NAN where unknown
} Arc;

typedef VECTOR(Arc) Arcs;

// Whether the instruction moves a frame in this subroutine. A guard may come before its mnemonic.
static bool moves_frame(const Trace *trace, const TraceStep *step, uint32_t subroutine,
                        const char *mnemonic) {
    const char *text = trace_text(trace, step->text), *found = strstr(text, mnemonic);
    return step->is_frame && step->subroutine == subroutine + 1 && found &&
           (found == text || found[-1] == ' ');
}

// The lanes that stored a frame at the edge's mark. The stores of one site run equally often, so
// each different count is another copy of the edge.
static double count_traffic(const Trace *trace, uint32_t coroutine, const Arc *arc) {
    TraceRange all = trace->coroutines.items[coroutine].subroutines;
    const TraceSubroutine *mark = &trace->subroutines.items[all.first + arc->to];
    double traffic = NAN;
    VECTOR_EACH (kernel, trace->kernels) {
        uint64_t sites[MOST_SITES];
        uint32_t count = 0;
        for (uint32_t pc = 0; kernel->coroutine == coroutine && pc < kernel->steps.count; pc++) {
            const TraceStep *step = &trace->steps.items[kernel->steps.first + pc];
            if (step->line != mark->line || step->file != mark->file ||
                !moves_frame(trace, step, arc->from, "st."))
                continue;
            bool is_known = count == MOST_SITES;
            for (uint32_t i = 0; i < count; i++) is_known |= sites[i] == step->accessing_lanes;
            if (is_known) continue;
            sites[count++] = step->accessing_lanes;
            traffic = fmax(traffic, 0) + (double)step->accessing_lanes;
        }
    }
    return traffic;
}

// The lanes that ran the subroutine's most used frame load.
static double count_resumes(const Trace *trace, uint32_t coroutine, uint32_t subroutine) {
    double resumes = NAN;
    VECTOR_EACH (kernel, trace->kernels) {
        double most = NAN;
        for (uint32_t pc = 0; kernel->coroutine == coroutine && pc < kernel->steps.count; pc++) {
            const TraceStep *step = &trace->steps.items[kernel->steps.first + pc];
            if (moves_frame(trace, step, subroutine, "ld."))
                most = fmax(most, (double)step->accessing_lanes);
        }
        if (!isnan(most)) resumes = fmax(resumes, 0) + most;
    }
    return resumes;
}

// An edge that stores nothing brings the resumes that the others do not.
static void settle_entry(Arcs *arcs, uint32_t subroutine, double resumes) {
    Arc *unknown = NULL;
    VECTOR_EACH (arc, *arcs) {
        if (arc->to != subroutine) continue;
        if (isnan(arc->traffic) && unknown) return;
        if (isnan(arc->traffic))
            unknown = arc;
        else
            resumes -= arc->traffic;
    }
    if (unknown && resumes >= 0) unknown->traffic = resumes;
}

// What enters a subroutine leaves it, which settles the edges that finish.
static void balance(Arcs *arcs, uint32_t subroutine) {
    Arc *unknown = NULL;
    double surplus = 0;
    VECTOR_EACH (arc, *arcs) {
        if ((arc->from == subroutine) == (arc->to == subroutine)) continue;
        if (isnan(arc->traffic) && unknown) return;
        if (isnan(arc->traffic))
            unknown = arc;
        else
            surplus += arc->to == subroutine ? arc->traffic : -arc->traffic;
    }
    if (unknown) unknown->traffic = fmax(0, unknown->to == subroutine ? -surplus : surplus);
}

static Arcs arcs_of(Arena *arena, const Trace *trace, uint32_t index) {
    const TraceCoroutine *coroutine = &trace->coroutines.items[index];
    uint32_t count = coroutine->subroutines.count;
    Arcs arcs = {0};
    for (uint32_t i = 0; i < coroutine->edges.count; i++) {
        const TraceEdge *edge = &trace->edges.items[coroutine->edges.first + i];
        Arc arc = {edge->from, edge->to, edge->stored_bytes, 0};
        arc.traffic = count_traffic(trace, index, &arc);
        VECTOR_PUSH(arena, arcs, arc);
    }
    for (uint32_t i = 0; i < count; i++)
        if (trace->subroutines.items[coroutine->subroutines.first + i].finishes)
            VECTOR_PUSH(arena, arcs, (Arc){i, count, 0, NAN});
    for (uint32_t i = 1; i < count; i++) settle_entry(&arcs, i, count_resumes(trace, index, i));
    for (uint32_t round = 0; round < count; round++)
        for (uint32_t i = 1; i < count; i++) balance(&arcs, i);
    return arcs;
}

static uint32_t known_arcs(const Arcs *arcs) {
    uint32_t known = 0;
    VECTOR_EACH (arc, *arcs) known += !isnan(arc->traffic);
    return known;
}

// Traffic is the program's own, so the run that stored most of it can speak for the others.
static Arcs best_arcs(Viewer *viewer, const TraceCoroutine *coroutine, const Trace **source) {
    const Trace *own = *source = viewer->trace;
    uint32_t index = (uint32_t)(coroutine - own->coroutines.items);
    Arcs best = arcs_of(viewer->scratch, own, index);
    VECTOR_EACH (run, viewer->runs) {
        const Trace *other = run->trace;
        if (known_arcs(&best) == best.count) break;
        if (other == own || index >= other->coroutines.count ||
            other->coroutines.items[index].subroutines.count != coroutine->subroutines.count ||
            strcmp(trace_text(other, other->coroutines.items[index].name),
                   trace_text(own, coroutine->name)) != 0)
            continue;
        Arcs arcs = arcs_of(viewer->scratch, other, index);
        if (known_arcs(&arcs) > known_arcs(&best)) best = arcs, *source = other;
    }
    return best;
}

static Box node_box(Box box, uint32_t index, uint32_t count) {
    float pitch = box.w / (float)count, width = fminf(pitch * 0.86F, 130);
    return (Box){box.x + pitch * ((float)index + 0.5F) - width / 2,
                 floorf(box.y + box.h * 0.62F) - NODE_HEIGHT / 2.0F, width, NODE_HEIGHT};
}

// Returns the box for its label. Longer arcs end nearer the middle of a node, so that they nest.
static Box draw_arc(Viewer *viewer, Box box, const Arc *arc, uint32_t nodes, uint32_t longest,
                    double most) {
    Box from = node_box(box, arc->from, nodes), to = node_box(box, arc->to, nodes);
    bool is_forward = arc->to > arc->from;
    float side = is_forward ? -1 : 1;
    float length = fabsf((float)arc->to - (float)arc->from) / (float)longest;
    float inset = from.w * (arc->to == arc->from ? -0.2F : 0.42F - 0.36F * length) * -side;
    float x0 = from.x + from.w / 2 + inset, x1 = to.x + to.w / 2 - inset;
    float y = is_forward ? from.y : bottom_of(from);
    float room = (is_forward ? y - box.y : bottom_of(box) - y) - 18;
    float rise =
        side * (18 + (room - 18) * fmaxf(length * (float)longest - 1, 0) / ((float)longest - 1));
    float width = arc->traffic > 0 ? 1.5F + 7.5F * (float)(arc->traffic / most) : 1.2F;
    Colour colour = subroutine_colour(arc->from + 1);
    float last_x = x0, last_y = y + side * width / 2, end_y = y + side * 10;
    for (int i = 1; i <= ARC_SEGMENTS; i++) {
        float angle = (float)M_PI * (float)i / ARC_SEGMENTS;
        float x = x0 + (x1 - x0) * (1 - cosf(angle)) / 2;
        float base = 2 * i < ARC_SEGMENTS ? y : end_y;
        float next_y = base + (y + rise - base) * sinf(angle);
        draw_line(viewer->drawing, last_x, last_y, x, next_y, width, colour);
        last_x = x, last_y = next_y;
    }
    for (int row = 0; row < 10; row++) {
        float half = (4 + width / 2) * (float)(row + 1) / 10;
        draw_box(viewer->drawing, (Box){x1 - half, y + side * (float)row - is_forward, 2 * half, 1},
                 colour);
    }
    return (Box){(x0 + x1) / 2 - 19, y + rise + side * (7 + width / 2) - 6, 38, 12};
}

static void draw_node(Viewer *viewer, Box box, const TraceCoroutine *coroutine, uint32_t index) {
    const Trace *trace = viewer->trace;
    bool is_end = index == coroutine->subroutines.count;
    Colour colour = is_end ? RULE : subroutine_colour(index + 1);
    double instructions = 0, lanes = 0;
    VECTOR_EACH (kernel, trace->kernels) {
        if (kernel->coroutine != (uint32_t)(coroutine - trace->coroutines.items)) continue;
        for (uint32_t pc = 0; pc < kernel->steps.count; pc++) {
            const TraceStep *step = &trace->steps.items[kernel->steps.first + pc];
            if (step->subroutine != index + 1 || step->is_scheduler) continue;
            instructions += (double)step->instructions;
            lanes += (double)step->lanes;
        }
    }
    const char *name = is_end ? "finished" : subroutine_name(trace, coroutine, index);
    Pen pen = PEN(colour_of_text_on(colour), ALIGN_CENTRE, true, .room = box.w - 4);
    draw_box(viewer->drawing, box, colour);
    draw_text(viewer->drawing, box.x + box.w / 2, middle_of(box) - (instructions > 0 ? 8 : 0), pen,
              "%s", name);
    if (!(instructions > 0)) return;
    pen.is_bold = false, pen.size = 10;
    draw_text(viewer->drawing, box.x + box.w / 2, middle_of(box) + 9, pen, "%.1f lanes",
              lanes / instructions);
    const TraceSubroutine *self = &trace->subroutines.items[coroutine->subroutines.first + index];
    if (is_hovered(viewer, box))
        TOOLTIP(viewer, "%s, from %s\n%s warp instructions, %.1f active lanes", name,
                run_place(viewer->scratch, viewer->run, self->file, self->line),
                text_count(viewer->scratch, instructions), lanes / instructions);
}

void draw_graph(Viewer *viewer, Box box, const TraceCoroutine *coroutine) {
    const Trace *source;
    Arcs arcs = best_arcs(viewer, coroutine, &source);
    const char *label = trace_text(source, source->header.label);
    draw_note(viewer, draw_heading(viewer, &box, "Transitions"),
              known_arcs(&arcs) ? arena_format(viewer->scratch,
                                               "instances, counted from the frame accesses of %.*s",
                                               (int)strcspn(label, ":"), label)
                                : "for their traffic, record a scheduler that stores frames");
    uint32_t nodes = coroutine->subroutines.count + 1, longest[2] = {2, 2};
    double most = 1;
    VECTOR_EACH (arc, arcs) {
        uint32_t *length = &longest[arc->to > arc->from];
        *length = MAX(*length, MAX(arc->from, arc->to) - MIN(arc->from, arc->to));
        most = fmax(most, arc->traffic);
    }
    Box *labels = ARENA_NEW(viewer->scratch, Box, arcs.count);
    for (uint32_t i = 0; i < arcs.count; i++) {
        const Arc *arc = &arcs.items[i];
        labels[i] = draw_arc(viewer, box, arc, nodes, longest[arc->to > arc->from], most);
    }
    for (uint32_t i = 0; i < arcs.count; i++) {
        const Arc *arc = &arcs.items[i];
        bool is_clear = arc->traffic > 0;
        for (uint32_t j = 0; j < i; j++)
            is_clear &= fabsf(labels[i].x - labels[j].x) >= labels[i].w ||
                        fabsf(labels[i].y - labels[j].y) >= SMALL;
        if (is_hovered(viewer, labels[i]))
            TOOLTIP(viewer, "from %s\n%s instances, each storing %u bytes",
                    subroutine_name(viewer->trace, coroutine, arc->from),
                    text_count(viewer->scratch, arc->traffic), arc->stored_bytes);
        if (!is_clear) continue;
        draw_box(viewer->drawing, labels[i], 0x30000000U | PAPER);
        draw_notice(viewer, labels[i], text_compact(viewer->scratch, arc->traffic));
    }
    for (uint32_t i = 0; i < nodes; i++) draw_node(viewer, node_box(box, i, nodes), coroutine, i);
}
