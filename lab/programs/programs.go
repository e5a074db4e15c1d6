// Package programs holds ordinary MPI programs for the demo and the tests. They know nothing of Lull.
package programs

import (
	"context"
	"embed"
	"strings"

	"lull/lab"
)

// The sources are in a directory of their own, or Go would take the C for cgo.
//
//go:embed src
var sources embed.FS

// A Program is a source file and the command that compiles it.
type Program struct{ source, compiler, name string }

// Warnings are errors, which makes the compilers these programs' linters.
const (
	cFlags       = " -O2 -Wall -Wextra -Wconversion -Wshadow -Werror -fanalyzer"
	fortranFlags = " -O2 -Wall -Wextra -Werror -std=f2018 -fopenmp"
)

// Wave is ./wave, a solver in C, for Open MPI.
func Wave() Program { return Program{"wave.c", "mpicc" + cFlags, "wave"} }

// WaveForMPICH is ./wave for MPICH.
func WaveForMPICH() Program { return Program{"wave.c", "mpicc.mpich" + cFlags, "wave"} }

// Shallow is ./shallow, a solver in Fortran with MPI and OpenMP.
func Shallow() Program { return Program{"shallow.f90", "mpifort" + fortranFlags, "shallow"} }

// Build compiles the program in a workspace.
func (p Program) Build(ctx context.Context, w lab.Workspace) error {
	source, err := sources.ReadFile("src/" + p.source)
	if err == nil {
		err = w.Write(ctx, p.source, string(source))
	}
	if err == nil {
		_, err = w.Run(ctx, append(strings.Fields(p.compiler), "-o", p.name, p.source)...)
	}
	return err
}

// Checksums lists the result of each round in a program's output, in order.
func Checksums(output string) []string {
	var sums []string
	for line := range strings.Lines(output) {
		if _, sum, ok := strings.Cut(line, " checksum "); ok && strings.HasSuffix(sum, "\n") {
			sums = append(sums, strings.TrimSpace(sum))
		}
	}
	return sums
}
