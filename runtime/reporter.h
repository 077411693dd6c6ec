// What the runtime tells the outside: messages and progress for the user, and the journal for the
// `heddle` command if that started the program. Callers hold the context's lock.
#pragma once

#include "heddle/device.h"

void reporter_open(void);
HdListener reporter_listener(void);

// A device has been opened.
void reporter_device(const char *resolved_scheduler);

void reporter_warn(const char *message);

// Records a hash of the memory, if the settings ask for that. The device is idle.
void reporter_buffer(const char *name, HdAddress address, uint64_t bytes);

void reporter_clear_progress(void);

// Shows the error and ends the process with its status.
__attribute__((noreturn)) void reporter_stop_program(const HdError *error);

// The same for a call that Heddle lacks. This takes the lock itself.
__attribute__((noreturn)) void reporter_refuse_call(const char *call, const char *area);

// At exit: a program that runs on its own ends with status 3 if the device faulted.
void reporter_finish(void);
