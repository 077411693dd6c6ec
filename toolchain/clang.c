// Compiles with clang and Heddle's own headers. A CUDA source's device side goes to LLVM IR, which
// Heddle edits before and after it is optimised, and then to PTX. The host side embeds that as
// text.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "base/numbers.h"
#include "base/process.h"
#include "base/words.h"
#include "toolchain/compiler.h"
#include "toolchain/debug_ir.h"
#include "toolchain/device_ir.h"
#include "toolchain/dialect.h"
#include "toolchain/host_ir.h"
#include "toolchain/names.h"
#include "toolchain/prelude.h"

#define IR_FILE "code.bc"
#define RESPELLED_FILE "respelled.cu"
#define EMBEDDED_FILE "embedded"
#define RULE_FILE "code.d"
#define PTX_FEATURE "+ptx80" // the first with sm_90a

enum { OLDEST_CLANG = 18, MOST_REPAIRS = 4 };

// What nvcc and gcc accept, and clang by default refuses or warns of.
static const char *const lenient_flags[] = {"-Wno-unknown-warning-option",
                                            "-Wno-unused-command-line-argument",
                                            "-Wno-ignored-optimization-argument",
                                            "-Wno-c++11-narrowing",
                                            "-Wno-register",
                                            "-Wno-deprecated-register",
                                            "-Wno-reserved-user-defined-literal",
                                            "-Wno-dynamic-exception-spec",
                                            "-Wno-writable-strings",
                                            "-Wno-pass-failed",
                                            "-Wno-cuda-compat",
                                            "-Wno-vla-cxx-extension",
                                            "-Wno-invalid-source-encoding",
                                            "-Wno-missing-template-arg-list-after-template-kw",
                                            "-Wno-error=non-pod-varargs",
                                            "-Wno-error=address-of-temporary",
                                            "-Wno-error=increment-bool",
                                            "-Wno-error=return-type",
                                            "-Wno-error=return-mismatch",
                                            "-Wno-error=enum-constexpr-conversion",
                                            "-Wno-error=implicit-function-declaration",
                                            "-Wno-error=implicit-int",
                                            "-Wno-error=int-conversion",
                                            "-Wno-error=incompatible-pointer-types",
                                            "-Wno-error=incompatible-function-pointer-types",
                                            NULL};

// clang takes code with undefined behaviour to be unreachable, and deletes it and what leads to it.
// With these, a mistake does what it does under nvcc.
static const char *const forgiving_flags[] = {"-fno-finite-loops",
                                              "-fno-strict-return",
                                              "-fno-delete-null-pointer-checks",
                                              "-Xclang",
                                              "-no-enable-noundef-analysis",
                                              "-Wuninitialized",
                                              NULL};

// nvcc does not optimise host code unless asked to, so there it forgives more still.
static const char *const forgiving_host_flags[] = {"-fno-strict-aliasing", "-fwrapv",
                                                   "-ftrivial-auto-var-init=zero",
                                                   "-ftrivial-auto-var-init-max-size=64", NULL};

// Heddle reads no newer instructions than sm_90's, and a newer card runs those too.
static const char *processor(const Job *job) {
    uint32_t architecture = job->options->architecture;
    return architecture == 90   ? "sm_90a"
           : architecture > 90  ? "sm_90"
           : architecture >= 89 ? "sm_89"
           : architecture >= 86 ? "sm_86"
           : architecture >= 80 ? "sm_80"
           : architecture >= 75 ? "sm_75"
                                : "sm_70";
}

static const char *libclc_path(void) {
    const char *chosen = getenv("HEDDLE_LIBCLC");
    return chosen && *chosen ? chosen : HEDDLE_LIBCLC;
}

const char *clang_resource_folder(Arena *arena, const Compiler *clang) {
    const char *answer = compiler_answer(arena, clang, "-print-resource-dir");
    return arena_string(arena, answer, strcspn(answer, "\n"));
}

static const char *contraction(const Job *job) {
    return job->options->contracts ? "-ffp-contract=fast" : "-ffp-contract=off";
}

// Reading the source

static const char *const languages[] = {
    [LANGUAGE_CUDA] = "cuda", [LANGUAGE_C] = "c", [LANGUAGE_CXX] = "c++"};

// How the source is read: as it is, or preprocessed and respelled.
typedef struct {
    Job *job;
    const char *first_headers, *headers;
    bool needs_respelling;
} Source;

static void add_cuda_macros(const Source *source, StringVector *command, bool is_device) {
    Arena *arena = source->job->arena;
    const CompileOptions *options = source->job->options;
    WORDS_ADD(arena, command, "-include",
              arena_format(arena, "%s/cuda_runtime.h", source->first_headers),
              arena_format(arena, "-D__CUDA_ARCH_LIST__=%u0", options->architecture));
    if (options->relocatable) WORDS_ADD(arena, command, "-D__CUDACC_RDC__");
    if (options->fast_math) WORDS_ADD(arena, command, "-D__HEDDLE_FAST_MATH");
    if (options->flushes_subnormals) WORDS_ADD(arena, command, "-D__HEDDLE_FTZ");
    if (!options->precise_root) WORDS_ADD(arena, command, "-D__HEDDLE_APPROXIMATE_SQRT");
    if (!is_device) return;
    // Newer C++ libraries take the host's __float128 to be on the device too.
    WORDS_ADD(arena, command, "-U__FLOAT128__", "-U__SIZEOF_FLOAT128__", "-U__CUDA_ARCH__",
              arena_format(arena, "-D__CUDA_ARCH__=%u0", options->architecture));
    if (options->restricts_pointers) WORDS_ADD(arena, command, "-D__HEDDLE_RESTRICT");
    if (options->uses_openmp) WORDS_ADD(arena, command, "-D_OPENMP=201511");
}

// Adds all that preprocessing needs, but for the files that the program has included by flag.
static void add_preprocessing(const Source *source, StringVector *command, bool is_device) {
    const Job *job = source->job;
    Arena *arena = job->arena;
    WORDS_ADD(arena, command, "-isystem", source->first_headers, "-isystem", source->headers,
              "-idirafter", arena_format(arena, "%s/heddle_cuda/fallback", source->headers));
    if (job->language == LANGUAGE_CUDA) add_cuda_macros(source, command, is_device);
    VECTOR_EACH (flag, job->options->preprocessor)
        if (!text_after(*flag, "-include")) VECTOR_PUSH(arena, *command, *flag);
    words_append(arena, command, job_header_flags(job));
}

static void add_source(const Job *job, StringVector *command) {
    Arena *arena = job->arena;
    VECTOR_EACH (flag, job->options->preprocessor)
        if (text_after(*flag, "-include")) VECTOR_PUSH(arena, *command, *flag);
    WORDS_ADD(arena, command, "-x", languages[job->language], job->source);
    if (job->step.folder)
        WORDS_ADD(arena, command, "-MD", "-MT", "code", "-MF", job_path(job, RULE_FILE));
}

// The start of every command that reads the source.
static StringVector language_command(const Source *source) {
    const Job *job = source->job;
    Arena *arena = job->arena;
    const char *standard = job->options->standard ? job->options->standard + 1 : "++17";
    StringVector command = {0};
    WORDS_ADD(arena, &command, job->compiler->path,
              job->language == LANGUAGE_C ? "-std=gnu17"
                                          : arena_format(arena, "-std=gnu%s", standard),
              "-fsigned-char"); // so that a program means the same on Arm
    words_add_list(arena, &command, lenient_flags);
    words_add_list(arena, &command, forgiving_flags);
    words_append(arena, &command, job->options->limits);
    // --cuda-path names a folder with no toolkit, so that an installed one changes nothing.
    if (job->language == LANGUAGE_CUDA)
        WORDS_ADD(arena, &command, arena_format(arena, "--cuda-gpu-arch=%s", processor(job)),
                  "--no-offload-new-driver", "-nocudainc", "-nocudalib",
                  arena_format(arena, "--cuda-path=%s", source->headers), "-Xclang",
                  "-target-sdk-version=11.5", "-Xclang", "-fcuda-allow-variadic-functions");
    return command;
}

// `start`, then `words`, which end with NULL.
static StringVector extended(Arena *arena, StringVector start, const char *const *words) {
    StringVector command = {0};
    words_append(arena, &command, start);
    words_add_list(arena, &command, words);
    return command;
}

#define EXTENDED(arena, start, ...) extended(arena, start, (const char *const[]){__VA_ARGS__, NULL})

// Writes the source as clang needs it spelled. Returns false if it is so already.
static bool respell(Source *source, StringVector start, bool is_device) {
    Job *job = source->job;
    Arena *arena = job->arena;
    const char *path = job_path(job, RESPELLED_FILE), *messages;
    StringVector command = EXTENDED(arena, start, "-E", "-o", path);
    add_preprocessing(source, &command, is_device);
    add_source(job, &command);
    if (!process_run(arena, command, &messages)) return false;
    bool changed;
    const char *text = dialect_respell(arena, job_read(job, RESPELLED_FILE), &changed);
    StringVector check =
        EXTENDED(arena, start, "-fsyntax-only", "-ferror-limit=0", "-Xclang",
                 "-fno-diagnostics-use-presumed-location", "-fdiagnostics-print-source-range-info",
                 "-fno-caret-diagnostics", "-x", languages[job->language], path);
    // One error may hide another.
    for (int round = 0;; round++, changed = true) {
        job_write(job, RESPELLED_FILE, text);
        if (round == MOST_REPAIRS) return changed;
        process_run(arena, check, &messages);
        const char *repaired = dialect_repair(arena, text, messages);
        if (repaired == text) return changed;
        text = repaired;
    }
}

// Runs the command `start` on the source, with `stage` as its last option, to make `product`.
static bool read_source(Source *source, StringVector start, bool is_device, const char *stage,
                        const char *product) {
    Job *job = source->job;
    Arena *arena = job->arena;
    StringVector output = {0};
    WORDS_ADD(arena, &output, stage, "-c", "-o", job_path(job, product));
    if (job->language == LANGUAGE_CUDA && !is_device)
        WORDS_ADD(arena, &output, "-Xclang", "-fcuda-include-gpubinary", "-Xclang",
                  job_path(job, EMBEDDED_FILE));
    uint32_t earlier_messages = job->messages.count;
    if (!source->needs_respelling || !respell(source, start, is_device)) {
        StringVector direct = EXTENDED(arena, start, NULL);
        add_preprocessing(source, &direct, is_device);
        if (job->language == LANGUAGE_CUDA && !job->shields) prelude_use_precompiled(job, &direct);
        add_source(job, &direct);
        words_append(arena, &direct, output);
        bool succeeded = job_run_command(job, direct);
        // clang compiles such a shift, but not to what nvcc does.
        bool is_right = succeeded && !strstr(VECTOR_LAST(job->messages), "shift-count-overflow]");
        if (is_right || source->needs_respelling || job->language == LANGUAGE_C ||
            !respell(source, start, is_device)) {
            if (succeeded) job_add_inputs(job, RULE_FILE);
            return succeeded;
        }
    }
    source->needs_respelling = true;
    job->messages.count = earlier_messages;
    // Its lines are not as the user wrote them, nor are a macro's brackets and values the user's.
    StringVector command = EXTENDED(arena, start, "-fno-caret-diagnostics", "-fno-show-column",
                                    "-Wno-parentheses-equality", "-Wno-unused-value", "-x",
                                    languages[job->language], job_path(job, RESPELLED_FILE));
    words_append(arena, &command, output);
    if (!job_run_command(job, command)) return false;
    job_add_inputs(job, RULE_FILE);
    remove(job_path(job, RESPELLED_FILE));
    return true;
}

// The device side

static bool compile_device_to_ir(Source *source) {
    Job *job = source->job;
    Arena *arena = job->arena;
    StringVector command = language_command(source);
    // With -fmath-errno, std::sin's __builtin_sinf is a call to our sinf. Warnings are left to the
    // host side, which sees the same code. Files are named as the user named them. The device's
    // malloc can fail, so LLVM must not take it for the C library's and drop a call.
    WORDS_ADD(arena, &command, "--cuda-device-only", "-O3", "-Wno-everything", "-Wuninitialized",
              "-Wshift-count-overflow", "-Xclang", "-disable-llvm-passes", "-Xclang",
              "-target-feature", "-Xclang", PTX_FEATURE, "-fmath-errno", "-fno-builtin-malloc",
              "-fno-strict-float-cast-overflow", contraction(job), "-gline-tables-only",
              "-fdebug-compilation-dir=./", "-fdebug-prefix-map=./=", "-Xclang",
              "-mlink-builtin-bitcode", "-Xclang", libclc_path(),
              job->options->flushes_subnormals ? "-fgpu-flush-denormals-to-zero" : NULL);
    if (job->options->keeps_names || job->options->is_for_debugger)
        WORDS_ADD(arena, &command, "-Xclang", "-debug-info-kind=standalone");
    uint32_t earlier_messages = job->messages.count;
    if (!read_source(source, command, true, "-emit-llvm", IR_FILE)) {
        // From release 22 on, clang compiles launches from the device, if the code is relocatable.
        if (!strstr(VECTOR_LAST(job->messages), "requires -fgpu-rdc")) return false;
        job->messages.count = earlier_messages;
        WORDS_ADD(arena, &command, "-fgpu-rdc");
        if (!read_source(source, command, true, "-emit-llvm", IR_FILE)) return false;
    }
    // LLVM would delete all that leads to a branch on a variable that was never set. Clearing
    // variables costs instructions, so only a file that has this mistake pays for it.
    WORDS_ADD(arena, &command, "-ftrivial-auto-var-init=zero",
              "-ftrivial-auto-var-init-max-size=8");
    if (strstr(VECTOR_LAST(job->messages), "uninitialized]") &&
        !read_source(source, command, true, "-emit-llvm", IR_FILE))
        return false;
    job->messages.count = earlier_messages;
    return true;
}

// Runs clang's optimiser or its back end on the IR file.
static bool continue_device(Job *job, bool optimises) {
    const CompileOptions *options = job->options;
    // At -O0, inline assembly would not get the constants that it needs.
    const char *level = options->debugs_device ? "-O1" : "-O3";
    StringVector command = {0};
    WORDS_ADD(job->arena, &command, job->compiler->path, "-cc1", "-triple", "nvptx64-nvidia-cuda",
              "-target-cpu", processor(job), "-target-feature", PTX_FEATURE, level, "-w",
              contraction(job), "-x", "ir", job_path(job, IR_FILE), "-o",
              job_path(job, optimises ? IR_FILE : PTX_FILE));
    if (optimises) {
        WORDS_ADD(job->arena, &command, "-emit-llvm-bc", "-mllvm",
                  "-enable-memcpyopt-without-libcalls",
                  "-fexperimental-assignment-tracking=disabled");
        if (!options->debugs_device)
            WORDS_ADD(job->arena, &command, "-vectorize-loops", "-vectorize-slp");
        return job_run_command(job, command);
    }
    // A device has no library to call for 128-bit divisions and conversions.
    WORDS_ADD(job->arena, &command, "-S", "-disable-llvm-passes", "-no-integrated-as",
              "-fno-dwarf-directory-asm", "-fno-verbose-asm", "-mllvm",
              "-expand-fp-convert-bits=64", "-mllvm", "-expand-div-rem-bits=64");
    if (options->keeps_names)
        WORDS_ADD(job->arena, &command, "-mllvm", "-use-unknown-locations=Enable");
    if (!options->precise_root) WORDS_ADD(job->arena, &command, "-mllvm", "-nvptx-prec-sqrtf32=0");
    if (!options->precise_division)
        WORDS_ADD(job->arena, &command, "-mllvm",
                  options->fast_math ? "-nvptx-prec-divf32=0" : "-nvptx-prec-divf32=1");
    return job_run_command(job, command);
}

static Llvm *open_ir(const Job *job) {
    return llvm_open(job->arena, clang_resource_folder(job->arena, job->compiler),
                     job_path(job, IR_FILE));
}

// The marks of a function that this file awaits may be in another. For the debugger, scope marks
// would keep every variable in memory.
static bool may_suspend(const Job *job, DeviceFacts facts) {
    if (job->options->is_for_debugger) return false;
    return facts.has_marks || (job->options->relocatable && job_has_input(job, "/heddle/coro.h"));
}

static bool compile_device(Source *source, DeviceFacts *facts) {
    Job *job = source->job;
    if (!compile_device_to_ir(source)) return false;
    Llvm *llvm = open_ir(job);
    *facts = device_ir_prepare(llvm, job->options);
    if (job->options->is_for_debugger) debug_ir_prepare(llvm);
    llvm_close(llvm);
    // One round of optimisation leaves structs in memory, and so in frames, that a second puts in
    // registers.
    bool suspends = may_suspend(job, *facts);
    if (!continue_device(job, true) || (suspends && !continue_device(job, true))) return false;
    llvm = open_ir(job);
    device_ir_finish(llvm, suspends);
    const char *named =
        job->options->keeps_names ? names_encode(job->arena, llvm_text(llvm)) : NULL;
    llvm_close(llvm);
    if (named) job_write(job, IR_FILE, named);
    if (!continue_device(job, false)) return false;
    // clang embeds the file as it is, so it needs its own terminator.
    const char *ptx = job_read(job, PTX_FILE);
    file_create(job_path(job, EMBEDDED_FILE), ptx, strlen(ptx) + 1);
    return true;
}

// The host side

static void add_host_flags(const Job *job, StringVector *command) {
    const CompileOptions *options = job->options;
    // Without contraction, the host's results are the same on x86-64 and Arm.
    WORDS_ADD(job->arena, command, options->optimisation ? options->optimisation : "-O2",
              "-ffp-contract=off");
    words_add_list(job->arena, command, forgiving_host_flags);
    words_append(job->arena, command, options->for_clang);
    words_append(job->arena, command, options->host);
    WORDS_ADD(job->arena, command, "-fPIC", options->uses_openmp ? "-fopenmp=libomp" : NULL);
}

static bool edit_and_finish_host(Job *job) {
    Arena *arena = job->arena;
    Llvm *llvm = open_ir(job);
    const char *misused = host_ir_edit(llvm, job->options->relocatable);
    llvm_close(llvm);
    if (misused) {
        WORDS_ADD(arena, &job->messages,
                  arena_format(arena,
                               "%s: error: the address of the __managed__ variable '%s' is not a "
                               "constant, so it cannot initialise a static variable\n",
                               job->source, misused));
        return false;
    }
    StringVector command = {0};
    WORDS_ADD(arena, &command, job->compiler->path, "-c", job_path(job, IR_FILE), "-o",
              job_path(job, OBJECT_FILE), "-w", "-Qunused-arguments");
    add_host_flags(job, &command);
    return job_run_command(job, command);
}

static bool compile_host(Source *source, DeviceFacts facts) {
    Job *job = source->job;
    StringVector command = language_command(source);
    add_host_flags(job, &command);
    if (job->language != LANGUAGE_CUDA)
        return read_source(source, command, false, "-c", OBJECT_FILE);

    WORDS_ADD(job->arena, &command, "--cuda-host-only");
    if (!job->options->relocatable && !facts.has_managed_variables)
        return read_source(source, command, false, "-c", OBJECT_FILE);
    WORDS_ADD(job->arena, &command, "-Xclang", "-disable-llvm-passes",
              job->options->relocatable ? "-fgpu-rdc" : NULL);
    return read_source(source, command, false, "-emit-llvm", IR_FILE) && edit_and_finish_host(job);
}

static Source source_of(Job *job) {
    Arena *arena = job->arena;
    Source source = {job, .headers =
                              arena_format(arena, "%s/include/cuda", frontend_data_folder(arena))};
    source.first_headers =
        job->shields ? arena_format(arena, "%s/cuda", job->shields) : source.headers;
    return source;
}

StringVector clang_parsing_command(Job *job) {
    Source source = source_of(job);
    StringVector command = language_command(&source);
    WORDS_ADD(job->arena, &command, "--cuda-device-only", "-w", "-ferror-limit=0", "-resource-dir",
              clang_resource_folder(job->arena, job->compiler));
    add_preprocessing(&source, &command, true);
    add_source(job, &command);
    return command;
}

static bool preprocess(Job *job) {
    StringVector command = clang_parsing_command(job);
    WORDS_ADD(job->arena, &command, "-E", "-o", job_path(job, PREPROCESSED_FILE));
    if (!job_run_command(job, command)) return false;
    job_add_inputs(job, RULE_FILE);
    return true;
}

static bool compile(Job *job) {
    Arena *arena = job->arena;
    const char *version = basename(clang_resource_folder(arena, job->compiler));
    if (strtol(version, NULL, 10) < OLDEST_CLANG)
        fail_input("%s is clang %s, which miscompiles CUDA code: Heddle needs clang %d or later",
                   job->compiler->path, version, OLDEST_CLANG);
    Source source = source_of(job);
    DeviceFacts facts = {0};
    bool succeeded = (job->language != LANGUAGE_CUDA || compile_device(&source, &facts)) &&
                     compile_host(&source, facts);
    remove(job_path(job, IR_FILE));
    remove(job_path(job, EMBEDDED_FILE));
    return succeeded;
}

Compiler clang_compiler(Arena *arena) {
    Compiler clang = {
        .name = "clang", .library = libclc_path(), .preprocess = preprocess, .compile = compile};
    clang.path = process_find_clang(arena);
    if (clang.path) WORDS_ADD(arena, &clang.linker, clang.path, "--driver-mode=g++");
    return clang;
}

Compiler clang_required(Arena *arena) {
    Compiler clang = clang_compiler(arena);
    if (!clang.path) fail_input("clang is missing: install it, or set HEDDLE_CLANG");
    return clang;
}
