/* halo SIDE UNTIMED STEPS
 *
 * Solves the heat equation on a periodic grid by Jacobi steps. Each MPI rank holds a square of
 * SIDE by SIDE points and swaps its edge rows at every step, with no computing meanwhile.
 *
 * After UNTIMED steps it takes STEPS more. It prints the time of those, the part of it that rank 0
 * spent on swaps, and a checksum. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct square {
    int rank, ranks, side;
    /* Each has a row above and a row below for the neighbours' edges. */
    double *now, *next;
};

static void swap_edges(const struct square *s) {
    int up = (s->rank + s->ranks - 1) % s->ranks, down = (s->rank + 1) % s->ranks;
    size_t side = (size_t)s->side;
    MPI_Sendrecv(s->now + side, s->side, MPI_DOUBLE, up, 0, s->now + (side + 1) * side, s->side, MPI_DOUBLE, down, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(s->now + side * side, s->side, MPI_DOUBLE, down, 1, s->now, s->side, MPI_DOUBLE, up, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void diffuse(struct square *s) {
    size_t side = (size_t)s->side;
    double *u = s->now, *next = s->next;
    for (size_t i = side; i < (side + 1) * side; i++) next[i] = 0.2 * (u[i] + u[i - 1] + u[i + 1] + u[i - side] + u[i + side]);
    s->now = next;
    s->next = u;
}

static uint64_t checksum(const struct square *s) {
    size_t side = (size_t)s->side;
    uint64_t own = (uint64_t)s->rank, all = 0;
    for (size_t i = side; i < (side + 1) * side; i++) {
        uint64_t bits;
        memcpy(&bits, &s->now[i], sizeof bits);
        own = own * UINT64_C(0xd6e8feb86659fd93) + bits;
    }
    MPI_Allreduce(&own, &all, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return all;
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    struct square s = {.side = atoi(argv[1])};
    int untimed = atoi(argv[2]), steps = atoi(argv[3]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &s.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &s.ranks);
    size_t points = (size_t)(s.side + 2) * (size_t)s.side;
    s.now = calloc(points, sizeof(double));
    s.next = calloc(points, sizeof(double));
    if (s.now == NULL || s.next == NULL) {
        perror("halo");
        exit(1);
    }
    for (size_t i = 0; i < points; i++) s.now[i] = (double)((i * 7919 + (size_t)s.rank * 104729) % 1009 + 1);
    double began = 0, swapping = 0;
    for (int step = -untimed; step < steps; step++) {
        double before = MPI_Wtime();
        if (step == 0) began = before;
        swap_edges(&s);
        if (step >= 0) swapping += MPI_Wtime() - before;
        diffuse(&s);
    }
    double took = MPI_Wtime() - began;
    uint64_t sum = checksum(&s);
    if (s.rank == 0) printf("seconds %.6f swapping %.6f checksum %016" PRIx64 "\n", took, swapping, sum);
    free(s.now);
    free(s.next);
    return MPI_Finalize();
}
