/* ballast [-m MIB] [-o] [-u FILE]
 *
 * The last MPI rank holds MIB mebibytes of noise, which nothing can compress. With -o it holds an
 * ocean's temperatures instead, as models lay them out: the array has room for a third more levels
 * than are used, and land and sea bed are zeros. Heat then diffuses for some steps.
 *
 * The ranks meet every few milliseconds while the memory is summed, and rank 0 prints any pause.
 * With -u that goes on, round after round, until FILE exists.
 * Each rank appends a line to the file "starts", so a second start would show. */
#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { COLUMNS = 1024, ROWS = 512, LEVEL = COLUMNS * ROWS, DIFFUSION_STEPS = 3 };
static const double PAUSE_SECONDS = 0.08;

static uint64_t scramble(uint64_t x) {
    x = (x ^ (x >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ (x >> 32);
}

static void fill_with_noise(double *cells, size_t levels) {
    for (size_t i = 0; i < levels * LEVEL; i++) {
        uint64_t noise = scramble(scramble(i + 1));
        memcpy(&cells[i], &noise, sizeof noise);
    }
}

/* About a quarter of the surface is land, and the sea narrows with depth. */
static void fill_with_ocean(double *cells, size_t levels) {
    for (size_t i = 0; i < LEVEL; i++) {
        double x = (double)(i % COLUMNS) / COLUMNS, y = (double)(i / COLUMNS) / ROWS;
        double bed = 2 * (sin(9 * x) * cos(5 * y) + 0.4 * sin(23 * x + 17 * y)) + 0.8, surface = 28 * sin(3 * y) + sin(40 * x);
        for (size_t level = 0; level < levels; level++) {
            double depth = (double)level / (double)levels;
            cells[level * LEVEL + i] = depth < bed ? 2 + surface / (1 + 9 * depth) : 0;
        }
    }
    for (int step = 0; step < DIFFUSION_STEPS; step++)
        for (size_t i = COLUMNS; i < levels * LEVEL - COLUMNS; i++)
            if (cells[i] != 0) cells[i] += 0.1 * (cells[i - 1] + cells[i + 1] + cells[i - COLUMNS] + cells[i + COLUMNS] - 4 * cells[i]);
}

static uint64_t sum_of(const double *level) {
    uint64_t sum = 0;
    for (size_t i = 0; i < LEVEL; i++) {
        uint64_t bits;
        memcpy(&bits, &level[i], sizeof bits);
        sum += scramble(bits + i);
    }
    return sum;
}

/* The monotonic clock stands still while a part is on disk. */
static void note_pause(void) {
    static double last;
    struct timespec t;
    clock_gettime(CLOCK_REALTIME, &t);
    double now = (double)t.tv_sec + (double)t.tv_nsec / 1e9;
    if (last > 0 && now - last > PAUSE_SECONDS) printf("pause %.3f s\n", now - last);
    fflush(stdout);
    last = now;
}

int main(int argc, char **argv) {
    int mib = 4, ocean = 0, rank, ranks;
    const char *until = NULL;
    for (int option; (option = getopt(argc, argv, "m:ou:")) != -1;) {
        if (option == 'm') mib = atoi(optarg);
        else if (option == 'o') ocean = 1;
        else if (option == 'u') until = optarg;
        else return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    size_t room = (size_t)mib * (1 << 20) / (LEVEL * sizeof(double)), levels = ocean ? room * 3 / 4 : room;
    double *cells = calloc(room * LEVEL, sizeof(double));
    FILE *starts = fopen("starts", "a");
    if (cells == NULL || starts == NULL) {
        perror("ballast");
        exit(1);
    }
    fprintf(starts, "rank %d\n", rank);
    fclose(starts);
    if (rank == ranks - 1) (ocean ? fill_with_ocean : fill_with_noise)(cells, levels);
    for (int round = 1, stop = 0; !stop; round++) {
        uint64_t checksum = 0;
        for (size_t level = 0; level < levels; level++) {
            uint64_t own = rank == ranks - 1 ? sum_of(cells + level * LEVEL) : 0, all = 0;
            MPI_Allreduce(&own, &all, 1, MPI_UINT64_T, MPI_BXOR, MPI_COMM_WORLD);
            checksum = scramble(checksum + all);
            if (rank == 0 && round > 1) note_pause();
        }
        if (rank == 0) printf("round %d checksum %016" PRIx64 "\n", round, checksum);
        stop = until == NULL || access(until, F_OK) == 0;
        MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    free(cells);
    return MPI_Finalize();
}
