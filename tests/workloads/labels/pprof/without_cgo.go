//go:build !cgo
// +build !cgo

package main

func spinInC(count int) { spin(count) }
