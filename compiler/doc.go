// Package compiler turns a fusion graph and a schedule into CUDA C or C. It
// derives a graph's knobs from its structure, and needs no GPU and no toolchain.
package compiler
