// The model that carries a window's cycles over to other work and other loads. An SM can be no
// faster than its warps would be alone, than its busiest unit, or than the busiest part that all
// SMs share. Its time is a smooth maximum of the three, corrected by what that missed in the
// window.
#include <math.h>

#include "sim/sampling/state.h"

// Square roots alone are rounded the same on every host.
static double smooth_maximum(double a, double b, double c) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b + c * c * c * c));
}

Demand demand_of(const Sampler *sampler) {
    const GpuModel *model = sampler->chip->model;
    Demand demand = {0};
    double pipes[UNIT_COUNT] = {0}, instructions = 0, fetch_cycles = 0;
    VECTOR_EACH (each, sampler->interval.kernels) {
        const KernelCounts *work = &(*each)->recent;
        const Sample *sample = (*each)->sample;
        double free_cycles = 0, sectors = counted_sectors(&work->counts);
        for (uint32_t pc = 0; pc < step_count(*each); pc++) {
            const Step *step = &(*each)->kernel->steps[pc];
            free_cycles += (double)work->issues[pc] * sample->free_cycles[pc];
            fetch_cycles += (double)work->issues[pc] * sample->fetch_cycles[pc];
            pipes[step->pipe] += (double)work->issues[pc] * step->interval;
        }
        demand.free_cycles += free_cycles;
        demand.slot_cycles += free_cycles * sample->rates.slot_factor;
        demand.chance_cycles += free_cycles * sample->rates.chance_factor;
        demand.l1_cycles += expected_l1_cycles(&sample->rates, &work->counts);
        demand.chip_cycles += sectors * sample->rates.chip_cycles;
        demand.correction += (double)work->instructions * sample->rates.correction;
        demand.use += (double)work->instructions * sample->rates.use;
        instructions += (double)work->instructions;
    }
    double busiest = instructions;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) busiest = MAX(busiest, pipes[unit]);
    demand.sm_cycles = MAX(busiest / model->schedulers, demand.l1_cycles);
    demand.chip_cycles = MAX(demand.chip_cycles, fetch_cycles / model->sm_count);
    demand.chip_cycles = MAX(demand.chip_cycles, sampler->interval.dispatch_cycles);
    demand.correction = quotient(demand.correction, instructions);
    demand.use = quotient(demand.use, instructions);
    return demand;
}

static double own_cycles(const Interval *interval, const Demand *demand, const Span *span) {
    return demand->sm_cycles * quotient(span->instructions, interval->instructions);
}

static double shared_cycles(const Interval *interval, const Demand *demand, const Span *span) {
    return demand->chip_cycles * quotient(span->cycles, interval->mean_cycles);
}

double span_dispatch_cycles(const Interval *interval, const Span *span) {
    return interval->dispatch_cycles * quotient(span->cycles, interval->mean_cycles);
}

// What the model missed in the window was queueing, and goes when the queues do.
double span_cost(const Interval *interval, const Demand *demand, const Span *span,
                 double free_cycles) {
    double own = own_cycles(interval, demand, span), shared = shared_cycles(interval, demand, span);
    double cycles = smooth_maximum(free_cycles, own, shared);
    double use = quotient(MAX(own, shared), cycles * demand->correction);
    cycles *= 1 + (demand->correction - 1) * MIN(quotient(use, demand->use), 1);
    return MAX(cycles, span_dispatch_cycles(interval, span));
}

// The free cycles follow by Little's law from the slots that each SM held.
WindowCost window_cost(const Sampler *sampler) {
    const Interval *interval = &sampler->interval;
    Demand demand = demand_of(sampler);
    WindowCost cost = {0};
    for (uint32_t i = 0; i < sampler->chip->model->sm_count; i++) {
        const Span *span = &interval->spans[i];
        double slot_cycles = demand.slot_cycles * span->instructions / interval->instructions;
        double free_cycles = span->cycles * quotient(slot_cycles, span->slot_cycles);
        cost.cycles += span_cost(interval, &demand, span, free_cycles);
        cost.free_cycles += free_cycles;
        cost.busiest_cycles +=
            MAX(own_cycles(interval, &demand, span), shared_cycles(interval, &demand, span));
    }
    return cost;
}
