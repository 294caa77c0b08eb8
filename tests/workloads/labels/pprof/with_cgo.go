//go:build cgo
// +build cgo

package main

/*
__thread char shifts_the_layout[3] __attribute__((aligned(64), used));

static void spin(long count)
{
	while (count--)
		__asm__ volatile("");
}
*/
import "C"

func spinInC(count int) { C.spin(C.long(count)) }
