/*
 * Keeps each thread's events with that thread, on kernels before 6.12.
 *
 * To make switches cheap, the kernel swaps the events of two threads that inherited all of theirs
 * from one parent. A probe stays in a process only while some event names one of its threads, so
 * when a thread exits with another's events, the other silently stops hitting its markers. An event
 * that is not inherited keeps a thread, and those that it starts, out of such swaps.
 */
#pragma once

#include "lib/base/map.h"

/* Zeroed means empty. */
struct anchors {
	struct map fds; /* descriptor + 1, by tid */
};

/* A thread that is gone, or a lack of descriptors, is no error. */
void anchors_add(struct anchors *anchors, uint32_t tid);
void anchors_remove(struct anchors *anchors, uint32_t tid);
void anchors_release(struct anchors *anchors);
