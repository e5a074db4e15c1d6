// Package programs holds ordinary programs for the demo and the tests. They know nothing of Lull.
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

// A Program is a source file and the command that compiles or checks it.
type Program struct{ source, command string }

// Warnings are errors, which makes the compilers these programs' linters.
const (
	cFlags       = " -O2 -Wall -Wextra -Wconversion -Wshadow -Werror -fanalyzer"
	fortranFlags = " -O2 -Wall -Wextra -Werror -std=f2018 -fopenmp"
)

// Wave is ./wave, a solver in C, for Open MPI.
func Wave() Program { return Program{"wave.c", "mpicc wave.c -o wave" + cFlags} }

// WaveForMPICH is ./wave for MPICH.
func WaveForMPICH() Program { return Program{"wave.c", "mpicc.mpich wave.c -o wave" + cFlags} }

// Ballast is ./ballast, an MPI program whose last rank holds as much memory as it is told to.
func Ballast() Program { return Program{"ballast.c", "mpicc ballast.c -o ballast -lm" + cFlags} }

// Halo is ./halo, a solver that times its own steps.
func Halo() Program { return Program{"halo.c", "mpicc halo.c -o halo" + cFlags} }

// PingPong is ./pingpong, which measures the link between two ranks.
func PingPong() Program { return Program{"pingpong.c", "mpicc pingpong.c -o pingpong" + cFlags} }

// Greet is ./greet, whose two ranks first talk while an MPI daemon is stopped.
func Greet() Program { return Program{"greet.c", "mpicc greet.c -o greet" + cFlags} }

// Shallow is ./shallow, a solver in Fortran with MPI and OpenMP.
func Shallow() Program {
	return Program{"shallow.f90", "mpifort shallow.f90 -o shallow" + fortranFlags}
}

// Hoard is ./hoard, an MPI program that holds threads, pipes, locks, devices and files of all kinds.
func Hoard() Program { return Program{"hoard.c", "mpicc hoard.c -o hoard" + cFlags} }

// Ocean is ./ocean, a model in Fortran that writes NetCDF-4. It needs libnetcdff-dev.
func Ocean() Program {
	return Program{"ocean.f90", "mpifort ocean.f90 -o ocean -I/usr/include -lnetcdff" + fortranFlags}
}

// Ensemble is ensemble.py. It needs python3-mpi4py, python3-numpy and pyflakes3.
func Ensemble() Program { return Program{"ensemble.py", "pyflakes3 ensemble.py"} }

// Relay is ./relay, a PVM master and its workers. It needs pvm-dev.
func Relay() Program { return Program{"relay.c", "gcc relay.c -o relay -lpvm3" + cFlags} }

// Squash is ./squash, a stand-in for NFS with root_squash. It needs libfuse3-dev.
func Squash() Program {
	return Program{"squash.c", "gcc squash.c -o squash -I/usr/include/fuse3 -lfuse3" + cFlags}
}

// Build compiles the program in a workspace.
func (p Program) Build(ctx context.Context, w lab.Workspace) error {
	source, err := sources.ReadFile("src/" + p.source)
	if err == nil {
		err = w.Write(ctx, p.source, string(source))
	}
	if err == nil {
		_, err = w.Run(ctx, strings.Fields(p.command)...)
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
