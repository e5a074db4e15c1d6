/* wave [-m MIB] [-s STEPS] [-u FILE]
 *
 * Solves the wave equation on a periodic grid by leapfrog steps. Each MPI rank holds a strip of
 * MIB mebibytes and swaps its edge rows at every step. Nothing damps the waves, so one lost,
 * repeated or damaged message changes the checksum.
 *
 * With -u it solves the same problem round after round, until FILE exists.
 * Each rank appends a line to the file "starts", so a second start would show. */
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { COLUMNS = 4096 };
static const double COURANT_SQUARED = 0.25;
static const double PAUSE_SECONDS = 0.15;

struct strip {
    int rank, ranks;
    size_t rows;
    /* Each has a row above and a row below for the neighbours' edges. */
    double *now, *before;
};

static uint64_t scramble(uint64_t x) {
    x = (x ^ (x >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ (x >> 32);
}

/* The monotonic clock, and so MPI_Wtime, stands still while a part is on disk. */
static double wall_clock(void) {
    struct timespec t;
    clock_gettime(CLOCK_REALTIME, &t);
    return (double)t.tv_sec + (double)t.tv_nsec / 1e9;
}

static void disturb(struct strip *s) {
    for (size_t i = 0; i < s->rows * COLUMNS; i++) {
        uint64_t noise = scramble(scramble((size_t)s->rank * s->rows * COLUMNS + i + 1));
        s->now[COLUMNS + i] = s->before[COLUMNS + i] = (double)noise / (double)UINT64_MAX - 0.5;
    }
}

static void advance(struct strip *s) {
    int up = (s->rank + s->ranks - 1) % s->ranks, down = (s->rank + 1) % s->ranks;
    double *u = s->now, *next = s->before;
    MPI_Sendrecv(u + COLUMNS, COLUMNS, MPI_DOUBLE, up, 0, u + (s->rows + 1) * COLUMNS, COLUMNS, MPI_DOUBLE, down, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(u + s->rows * COLUMNS, COLUMNS, MPI_DOUBLE, down, 1, u, COLUMNS, MPI_DOUBLE, up, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (size_t i = COLUMNS; i < (s->rows + 1) * COLUMNS; i++)
        next[i] = 2 * u[i] - next[i] + COURANT_SQUARED * (u[i - 1] + u[i + 1] + u[i - COLUMNS] + u[i + COLUMNS] - 4 * u[i]);
    s->before = u;
    s->now = next;
}

static uint64_t checksum(const struct strip *s) {
    uint64_t own = (uint64_t)s->rank, all = 0;
    for (size_t i = 0; i < s->rows * COLUMNS; i++) {
        uint64_t bits;
        memcpy(&bits, &s->now[COLUMNS + i], sizeof bits);
        own = scramble(own + bits);
    }
    MPI_Allreduce(&own, &all, 1, MPI_UINT64_T, MPI_BXOR, MPI_COMM_WORLD);
    return all;
}

/* Prints how long it has been since the last call, if that was a pause. */
static void note_pause(const struct strip *s) {
    static double last;
    double now = wall_clock();
    if (s->rank == 0 && last > 0 && now - last > PAUSE_SECONDS) printf("pause %.3f s\n", now - last);
    last = now;
}

static void solve(struct strip *s, int round, int steps, int show_progress) {
    disturb(s);
    for (int step = 1; step <= steps; step++) {
        note_pause(s);
        advance(s);
        if (show_progress && s->rank == 0 && step * 10 / steps > (step - 1) * 10 / steps)
            printf("step %d of %d\n", step, steps);
    }
    note_pause(s);
    uint64_t sum = checksum(s);
    note_pause(s);
    if (s->rank == 0) printf("round %d checksum %016" PRIx64 "\n", round, sum);
    fflush(stdout);
}

static int should_stop(const char *until) {
    int stop = until == NULL || access(until, F_OK) == 0;
    MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return stop;
}

int main(int argc, char **argv) {
    int mib = 4, steps = 200;
    const char *until = NULL;
    for (int option; (option = getopt(argc, argv, "m:s:u:")) != -1;) {
        if (option == 'm') mib = atoi(optarg);
        else if (option == 's') steps = atoi(optarg);
        else if (option == 'u') until = optarg;
        else return 2;
    }
    struct strip s = {.rows = (size_t)mib * (1 << 20) / (2 * COLUMNS * sizeof(double))};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &s.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &s.ranks);
    s.now = calloc((s.rows + 2) * COLUMNS, sizeof(double));
    s.before = calloc((s.rows + 2) * COLUMNS, sizeof(double));
    FILE *starts = fopen("starts", "a");
    if (s.now == NULL || s.before == NULL || starts == NULL) {
        perror("wave");
        exit(1);
    }
    fprintf(starts, "rank %d\n", s.rank);
    fclose(starts);
    int round = 0;
    do solve(&s, ++round, steps, until == NULL);
    while (!should_stop(until));
    free(s.now);
    free(s.before);
    return MPI_Finalize();
}
