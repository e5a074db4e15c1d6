package programs

// Tally is ./tally, an MPI program that writes its own restart files on SIGUSR1.
func Tally() Program { return Program{"tally.c", "mpicc tally.c -o tally" + cFlags} }
