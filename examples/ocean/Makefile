FFLAGS = -O2 -std=f2018 -fopenmp -Wall -Wextra -Werror

gyre: gyre.f90
	mpifort $(FFLAGS) gyre.f90 -o gyre $$(nf-config --fflags --flibs)
