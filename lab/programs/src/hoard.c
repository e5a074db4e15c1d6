/* hoard [ROUNDS]
 *
 * An MPI program that holds one of everything. In each round a rank's number goes through a thread
 * by two pipes, through a deleted file, through memory that it shares with another rank, and to
 * the end of two files that all ranks extend. It holds a lock on "lock.RANK" and three devices,
 * and gives up if a clock jumps. Without ROUNDS it goes on until the file "stop" exists.
 *
 * Ranks 0 and 1 must share a host, as must 2 and 3, and so on. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Far longer than a move, and far shorter than the hosts' uptimes differ by. */
static const double JUMP_SECONDS = 3600;

static int rank, ranks, to_thread[2], from_thread[2], deleted, appended, zero, urandom, full;
static MPI_File table;
static MPI_Comm pair;
static MPI_Win window;
static uint64_t *shared;

#define MUST(condition) ((condition) ? (void)0 : fail(#condition))

static _Noreturn void fail(const char *what) {
    perror(what);
    exit(1);
}

static int must_open(const char *path, int flags) {
    int file = open(path, flags, 0666);
    if (file < 0) fail(path);
    return file;
}

/* It first waits for an instant of the monotonic clock, which is days away if that clock goes back. */
static void *scramble(void *unused) {
    for (uint64_t x; read(to_thread[0], &x, sizeof x) == sizeof x;) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_nsec += 2000000;
        until.tv_sec += until.tv_nsec / 1000000000;
        until.tv_nsec %= 1000000000;
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) continue;
        x = (x ^ (x >> 32)) * UINT64_C(0xd6e8feb86659fd93) + 1;
        MUST(write(from_thread[1], &x, sizeof x) == sizeof x);
    }
    return unused;
}

static void open_files(void) {
    char name[32];
    snprintf(name, sizeof name, "deleted.%d", rank);
    deleted = must_open(name, O_RDWR | O_CREAT | O_EXCL);
    MUST(unlink(name) == 0);
    snprintf(name, sizeof name, "lock.%d", rank);
    MUST(lockf(must_open(name, O_RDWR | O_CREAT), F_TLOCK, 0) == 0);
    appended = must_open("appended", O_WRONLY | O_CREAT | O_APPEND);
    zero = must_open("/dev/zero", O_RDONLY);
    urandom = must_open("/dev/urandom", O_RDONLY);
    full = must_open("/dev/full", O_WRONLY);
    MUST(MPI_File_open(MPI_COMM_WORLD, "table", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &table) == MPI_SUCCESS);
}

static void share_memory(void) {
    MPI_Aint size;
    int unit;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
    MPI_Win_allocate_shared(sizeof *shared, sizeof *shared, MPI_INFO_NULL, pair, &shared, &window);
    MPI_Win_shared_query(window, 0, &size, &unit, &shared);
}

static void check_clocks(void) {
    static double last[2];
    struct timespec boot;
    clock_gettime(CLOCK_BOOTTIME, &boot);
    double now[2] = {MPI_Wtime(), (double)boot.tv_sec};
    for (int i = 0; i < 2; i++) {
        MUST(last[i] == 0 || (now[i] >= last[i] && now[i] < last[i] + JUMP_SECONDS));
        last[i] = now[i];
    }
}

static uint64_t advance(uint64_t x, int round) {
    uint64_t other;
    MUST(write(to_thread[1], &x, sizeof x) == sizeof x && read(from_thread[0], &x, sizeof x) == sizeof x);
    MUST(write(deleted, &x, sizeof x) == sizeof x && pread(deleted, &other, sizeof other, round / 2 * 8) == sizeof other);
    x += other;
    MUST(read(urandom, &other, sizeof other) == sizeof other && read(zero, &other, sizeof other) == sizeof other);
    MUST(write(full, &x, sizeof x) < 0 && errno == ENOSPC);
    shared[rank % 2] = x + other;
    MPI_Win_fence(0, window);
    x += 3 * shared[1 - rank % 2];
    MPI_Win_fence(0, window);
    MUST(MPI_File_write_at(table, ((MPI_Offset)round * ranks + rank) * 8, &x, 1, MPI_UINT64_T, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    MUST(dprintf(appended, "%d %d %016" PRIx64 "\n", round, rank, x) > 0);
    return x;
}

int main(int argc, char **argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 0, provided;
    pthread_t thread;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    open_files();
    share_memory();
    MUST(pipe(to_thread) == 0 && pipe(from_thread) == 0 && pthread_create(&thread, NULL, scramble, NULL) == 0);
    uint64_t sum = 0;
    for (int round = 0, stop = 0; !stop; round++) {
        uint64_t own = advance(sum + (uint64_t)rank, round);
        check_clocks();
        MPI_Allreduce(&own, &sum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0) printf("round %d checksum %016" PRIx64 "\n", round + 1, sum);
        fflush(stdout);
        stop = rounds ? round + 1 == rounds : access("stop", F_OK) == 0;
        MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
    MPI_File_close(&table);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
