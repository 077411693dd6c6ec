// NVTX's marks and ranges, which go into the trace at the host's time.
#include <stdlib.h>
#include <string.h>

#include "cuda/nvtx3/nvToolsExt.h"
#include "runtime/process/process.h"

enum { DEEPEST = 64, LONGEST_NAME = 200 };

typedef nvtxEventAttributes_t Attributes;

// A domain's handle, like a string's, points to its text.
static _Thread_local struct {
    nvtxDomainHandle_t domain;
    nvtxRangeId_t range;
} pushed[DEEPEST];
static _Thread_local int depth; // may exceed DEEPEST, beyond which ranges are not recorded

// A host function may be the very thing for which the lock's holder waits.
static bool is_traced(void) {
    return getenv("HEDDLE_TRACE") && !thread_is_in_function;
}

static void omit_range(void) {
    if (runtime) tracer_omit_range(runtime->tracer);
}

static void name_range(char *name, nvtxDomainHandle_t domain, const Attributes *attributes) {
    int at = domain ? snprintf(name, LONGEST_NAME, "%.80s: ", (const char *)domain) : 0;
    name[at] = '\0';
    if (!attributes->messageType || !attributes->message.ascii) return;
    if (attributes->messageType == NVTX_MESSAGE_TYPE_UNICODE)
        snprintf(name + at, LONGEST_NAME - at, "%ls", attributes->message.unicode);
    else
        snprintf(name + at, LONGEST_NAME - at, "%s", attributes->message.ascii);
}

nvtxRangeId_t nvtxDomainRangeStartEx(nvtxDomainHandle_t domain, const Attributes *attributes) {
    if (thread_is_in_function) omit_range();
    if (!attributes || !is_traced()) return 0;
    char name[LONGEST_NAME] = {0};
    name_range(name, domain, attributes);
    uint32_t colour = attributes->colorType == NVTX_COLOR_ARGB ? attributes->color | 0xff000000 : 0;
    nvtxRangeId_t range = process_enter(__func__)
                              ? 0
                              : tracer_begin_range(runtime->tracer, runtime->device, name, colour);
    process_leave();
    return range;
}

void nvtxRangeEnd(nvtxRangeId_t range) {
    if (!range || !is_traced()) return;
    if (process_enter(__func__) == STATUS_OK)
        tracer_end_range(runtime->tracer, runtime->device, range);
    process_leave();
}

int nvtxDomainRangePushEx(nvtxDomainHandle_t domain, const Attributes *attributes) {
    if (thread_is_in_function || depth >= DEEPEST) omit_range();
    if (!is_traced()) return NVTX_NO_PUSH_POP_TRACKING;
    if (depth < DEEPEST) {
        pushed[depth].domain = domain;
        pushed[depth].range = nvtxDomainRangeStartEx(domain, attributes);
    }
    return depth++;
}

// Each domain has a stack of its own.
int nvtxDomainRangePop(nvtxDomainHandle_t domain) {
    if (!is_traced()) return NVTX_NO_PUSH_POP_TRACKING;
    if (depth > DEEPEST) return --depth;
    int top = depth - 1;
    while (top >= 0 && pushed[top].domain != domain) top--;
    if (top < 0) return -1;
    nvtxRangeEnd(pushed[top].range);
    memmove(&pushed[top], &pushed[top + 1], (size_t)(--depth - top) * sizeof *pushed);
    return top;
}

static void *keep_text(const char *text) {
    if (!text || !is_traced()) return NULL;
    process_lock(__func__);
    char *kept = arena_format(runtime->arena, "%s", text);
    process_unlock();
    return kept;
}

nvtxDomainHandle_t nvtxDomainCreateA(const char *name) {
    return keep_text(name);
}

nvtxStringHandle_t nvtxDomainRegisterStringA(nvtxDomainHandle_t domain, const char *text) {
    (void)domain;
    return keep_text(text);
}

// A mark is a range that never grows.
void nvtxDomainMarkEx(nvtxDomainHandle_t domain, const Attributes *attributes) {
    nvtxDomainRangeStartEx(domain, attributes);
}

void nvtxDomainRangeEnd(nvtxDomainHandle_t domain, nvtxRangeId_t range) {
    (void)domain;
    nvtxRangeEnd(range);
}

int nvtxRangePop(void) {
    return nvtxDomainRangePop(NULL);
}

// The three calls of the default domain that take a message in one form.
#define FORM(suffix, Message, attributes)                                                          \
    void nvtxMark##suffix(const Message *message) {                                                \
        nvtxDomainMarkEx(NULL, attributes);                                                        \
    }                                                                                              \
    int nvtxRangePush##suffix(const Message *message) {                                            \
        return nvtxDomainRangePushEx(NULL, attributes);                                            \
    }                                                                                              \
    nvtxRangeId_t nvtxRangeStart##suffix(const Message *message) {                                 \
        return nvtxDomainRangeStartEx(NULL, attributes);                                           \
    }

FORM(Ex, Attributes, message)
FORM(A, char, (&(Attributes){.messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = message}))
FORM(W, wchar_t,
     (&(Attributes){.messageType = NVTX_MESSAGE_TYPE_UNICODE, .message.unicode = message}))
