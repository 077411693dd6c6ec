// Needs optimised IR. Gives IR in which the addresses of a cluster's shared memory are arithmetic:
// as on hardware, each carries its block's rank, so it means the same in every block.
#include "isa/lower/lower.h"

static Operand plus(Builder *builder, Operand value, uint32_t amount) {
    return build_value(builder, PLAIN(OP_ADD, TYPE_U32), OPERANDS(value, ir_immediate(amount)));
}

// The address at which a block's shared memory starts.
static Operand start_of(Builder *builder, Operand rank) {
    return build_value(builder, PLAIN(OP_SHL, TYPE_B32),
                       OPERANDS(plus(builder, rank, 1), ir_immediate(RANK_SHIFT)));
}

static Operand own_rank(Builder *builder) {
    return build_special(builder, SPECIAL_CLUSTER_CTARANK);
}

static Operand rank_of(Builder *builder, Operand address) {
    Operand top =
        build_value(builder, PLAIN(OP_SHR, TYPE_U32),
                    OPERANDS(build_word_of(builder, address, 0), ir_immediate(RANK_SHIFT)));
    return plus(builder, top, UINT32_MAX);
}

static void build_pair(Builder *builder, const Inst *inst, Operand low, Operand high) {
    build_guarded(builder, inst, FORM(OP_PACK, TYPE_B64, .source_type = TYPE_B32), inst->results[0],
                  OPERANDS(low, high));
}

static void rank_variable(Builder *builder, Inst *inst) {
    Operand offset = build_value(builder, PLAIN(OP_MOV, TYPE_U32), inst->sources, 1);
    Operand address = build_value(builder, PLAIN(OP_ADD, TYPE_U32),
                                  OPERANDS(start_of(builder, own_rank(builder)), offset));
    if (type_bytes(inst->form.type) == 8)
        address =
            build_value(builder, FORM(OP_CVT, TYPE_U64, .source_type = TYPE_U32), &address, 1);
    inst->sources[0] = address;
    build_append(builder, *inst);
}

// A rank that is far too large must not wrap round to one that exists.
static void map_address(Builder *builder, const Inst *inst) {
    Operand address = inst->sources[0];
    Operand rank = build_value(builder, PLAIN(OP_MIN, TYPE_U32),
                               OPERANDS(inst->sources[1], ir_immediate(LAST_RANK)));
    Operand low = build_value(
        builder, PLAIN(OP_PRMT, TYPE_B32),
        OPERANDS(build_word_of(builder, address, 0), plus(builder, rank, 1), ir_immediate(0x4210)));
    if (inst->form.type == TYPE_U64)
        build_pair(builder, inst, low, build_word_of(builder, address, 1));
    else
        build_guarded(builder, inst, PLAIN(OP_MOV, TYPE_B32), inst->results[0], &low, 1);
}

// To isspacep, .shared is the block's own part of .shared::cluster.
static void test_shared(Builder *builder, const Inst *inst) {
    Operand inside =
        build_value(builder, FORM(OP_ISSPACEP, TYPE_NONE, .space = SPACE_SHARED), inst->sources, 1);
    Form both = FORM(OP_SETP, TYPE_U32, .mode = MODE_EQ, .combine = MODE_AND);
    if (inst->form.op == OP_ISSPACEP)
        inside = build_value(
            builder, both, OPERANDS(rank_of(builder, inst->sources[0]), own_rank(builder), inside));
    build_guarded(builder, inst, PLAIN(OP_MOV, TYPE_PRED), inst->results[0], &inside, 1);
}

static bool takes_shared_address(const IrModule *module, const Inst *inst) {
    return (inst->form.op == OP_MOV || inst->form.op == OP_CVTA) &&
           inst->sources[0].kind == OPERAND_VARIABLE &&
           module->variables.items[inst->sources[0].index].space == SPACE_SHARED;
}

static void expand(Builder *builder, Inst *inst, void *context) {
    (void)context;
    switch (inst->form.op) {
    case OP_MAPA:
    case OP_MAPA_SHARED: map_address(builder, inst); break;
    case OP_RANK_OF:
    case OP_RANK_OF_SHARED:
        build_guarded(builder, inst, PLAIN(OP_MOV, TYPE_B32), inst->results[0],
                      OPERANDS(rank_of(builder, inst->sources[0])));
        break;
    // Unlike cvta.shared, these hide the space, so that the accesses stay generic.
    case OP_CVTA_CLUSTER:
    case OP_CVTA_TO_CLUSTER:
        build_pair(builder, inst, build_word_of(builder, inst->sources[0], 0),
                   ir_immediate(inst->form.op == OP_CVTA_CLUSTER ? WINDOW_OF(SPACE_SHARED) : 0));
        break;
    case OP_IS_IN_CLUSTER: test_shared(builder, inst); break;
    default:
        if (takes_shared_address(builder->module, inst))
            rank_variable(builder, inst);
        else if (inst->form.op == OP_ISSPACEP && inst->form.space == SPACE_SHARED &&
                 ir_is_register(inst->sources[0]))
            test_shared(builder, inst);
        else
            build_append(builder, *inst);
    }
}

void lower_clusters(Routine *routine) {
    if (routine->program->kernel->has_ranked_addresses) rewrite_routine(routine, expand, NULL);
}
