package main

/*
void c_plain(void);
void c_busy(void);
void c_calls_back(void);
*/
import "C"

func init() {
	parts["c"] = callC
	parts["busy-c"] = callBusyC
	parts["callback"] = callThroughC
}

//go:noinline
func callC() {
	C.c_plain()
}

//go:noinline
func callBusyC() {
	C.c_busy()
}

//go:noinline
func callThroughC() {
	C.c_calls_back()
}

//export calledBack
func calledBack() {
	plain()
	callC()
}
