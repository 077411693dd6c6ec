// Simulated work runs only while the host waits in a call. A program that instead spins on pinned
// or managed memory would wait for ever, so a thread runs the work once the calls have stopped.
#pragma once

// The program has memory that both host and device reach. The caller holds the context's lock.
void unattended_watch(void);
