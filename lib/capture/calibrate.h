/*
 * The time that the kernel takes from a thread to write a sample. It varies tenfold between
 * machines, so prof measures it by sampling its own thread for about three milliseconds.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A figure is 0 if it could not be measured. */
struct sample_costs {
	uint64_t record_ns;    /* writing a small record */
	uint64_t stack_ns;     /* adding a call chain, the registers and an empty stack copy */
	uint64_t kib_ns;       /* each KiB of a stack copy */
	uint64_t interrupt_ns; /* the timer interrupt that leads to a sample */
	uint64_t restart_ns;   /* starting and stopping the CPU's earliest hrtimer */
};

struct sample_costs sample_costs_measure(bool may_sample_kernel, uint64_t regs_mask);
