// The part of driver.cu that has streams wait for values.
#pragma once

// It raises the first word, and ends when the second is raised.
static char answerer[] =
    PTX ".visible .entry answer(.param .u64 p) { .reg .b32 v; .reg .b64 a; .reg .pred q;\n"
        "ld.param.u64 a, [p]; st.volatile.u32 [a], 1; again: ld.volatile.u32 v, [a+4];\n"
        "setp.eq.u32 q, v, 0; @q bra again; ret; }\n";

// Neither the wait nor the write may need room on an SM.
static void signal_a_full_chip(CUstream waiter, CUstream runner, CUdeviceptr words) {
    CUmodule module;
    CUfunction kernel;
    int blocks, sms;
    void *arguments[] = {&words};
    OK(cuModuleLoadData(&module, answerer));
    OK(cuModuleGetFunction(&kernel, module, "answer"));
    OK(cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 256, 0));
    OK(cuDeviceGetAttribute(&sms, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
    OK(cuStreamWriteValue64(waiter, words, 0, 0));
    OK(cuStreamSynchronize(waiter));
    OK(cuStreamWaitValue32(waiter, words, 1, CU_STREAM_WAIT_VALUE_EQ));
    OK(cuLaunchCooperativeKernel(kernel, blocks * sms, 1, 1, 256, 1, 1, 0, runner, arguments));
    OK(cuStreamWriteValue32(waiter, words + 4, 1, 0));
    OK(cuCtxSynchronize());
}

static void signal_the_host(CUstream stream) {
    volatile unsigned *words;
    OK(cuMemAllocHost((void **)&words, 8));
    words[0] = words[1] = 0;
    OK(cuStreamWaitValue32(stream, (CUdeviceptr)words, 1, CU_STREAM_WAIT_VALUE_EQ));
    OK(cuStreamWriteValue32(stream, (CUdeviceptr)(words + 1), 1, 0));
    EXPECT(cuStreamQuery(stream), CUDA_ERROR_NOT_READY);
    words[0] = 1;
    while (!words[1]) continue;

    // This outlasts the test's --max-cycles.
    OK(cuStreamWaitValue32(stream, (CUdeviceptr)words, 2, CU_STREAM_WAIT_VALUE_EQ));
    std::thread late(
        [&] { std::this_thread::sleep_for(std::chrono::milliseconds(50)), words[0] = 2; });
    OK(cuStreamSynchronize(stream));
    late.join();
    OK(cuMemFreeHost((void *)words));
}

static void wait_for_values() {
    static const struct {
        unsigned test, wanted, holds, frees;
    } cases[] = {{CU_STREAM_WAIT_VALUE_GEQ, 5, 0xfffffff0, 6},
                 {CU_STREAM_WAIT_VALUE_EQ, 5, 6, 5},
                 {CU_STREAM_WAIT_VALUE_AND, 4, 3, 12},
                 {CU_STREAM_WAIT_VALUE_NOR, 0xfffffffe, 1, 2}};
    CUstream waiter, writer;
    CUdeviceptr words;
    cuStreamCreate(&waiter, CU_STREAM_NON_BLOCKING);
    cuStreamCreate(&writer, CU_STREAM_NON_BLOCKING);
    cuMemAlloc(&words, 16);
    for (const auto &each : cases) {
        cuStreamWriteValue32(waiter, words, each.holds, 0);
        cuStreamSynchronize(waiter);
        cuStreamWaitValue32(waiter, words, each.wanted, each.test);
        cuMemcpyDtoDAsync(words + 4, words, 4, waiter);
        for (int i = 0; i < 4; i++) cuStreamWriteValue64(writer, words + 8, 1ULL << 32, 0);
        cuStreamWaitValue64(writer, words + 8, 1ULL << 32, CU_STREAM_WAIT_VALUE_EQ);
        cuStreamWriteValue32(writer, words, each.frees, 0);
        cuCtxSynchronize();
        EXPECT(at(words + 4), (int)each.frees);
    }
    signal_a_full_chip(waiter, writer, words);
    signal_the_host(waiter);
    cuMemFree(words);
}
