/* ledger [STEPS]
 *
 * Passes numbers round a ring of MPI ranks, and records them in each way that NFS caches. It never
 * syncs. It runs STEPS steps at full speed, or else slowly until the file "orders" says "stop".
 * It prints only what it finds amiss. */
#include <fcntl.h>
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* NFS writes whole pages, so ranks that share a file must not share a page. */
enum { PAGE = 4096, WORDS = PAGE / sizeof(uint64_t), PAUSE_MICROSECONDS = 500000 };

static int rank, ranks;

static int must(long result, const char *what) {
    if (result < 0) {
        perror(what);
        exit(1);
    }
    return (int)result;
}

/* The name lasts until the next call. */
static const char *own(const char *prefix) {
    static char name[64];
    snprintf(name, sizeof name, "%s%d", prefix, rank);
    return name;
}

static int create(const char *name, int flags) { return must(open(name, O_CREAT | flags, 0600), name); }

/* Opening a file makes NFS ask the server, so an order is seen at once. */
static int ordered(const char *word) {
    char order[5] = "";
    int orders = must(open("orders", O_RDONLY), "orders");
    must(read(orders, order, sizeof order - 1), "orders");
    close(orders);
    return strcmp(order, word) == 0;
}

/* These files are closed between steps, and only this rank changes them. A host that it returns to
 * must not answer from what it knew before. */
static void keep_notes(long step) {
    static int has_signed;
    struct stat notes;
    if (step > 0 && must(stat(own("notes/"), &notes), "notes") == 0 && notes.st_size != step)
        printf("rank %d wrote %ld notes, and finds %ld\n", rank, step, notes.st_size);
    if (access(own("signs/"), F_OK) != 0 && has_signed) printf("rank %d cannot find its sign\n", rank);
    if (!has_signed && (has_signed = ordered("sign"))) close(create(own("signs/"), O_WRONLY));
    int file = create(own("notes/"), O_WRONLY | O_APPEND);
    must(write(file, ".", 1), "notes");
    must(close(file), "notes");
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long steps = argc > 1 ? atol(argv[1]) : 0;
    int ledger = create(own("ledger."), O_WRONLY | O_APPEND), shared = create("shared", O_RDWR);
    must(lockf(create(own("lock."), O_WRONLY), F_TLOCK, 0), "lock");
    int mapped = create(own("totals."), O_RDWR);
    must(ftruncate(mapped, PAGE), "totals");
    uint64_t *totals = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, mapped, 0);
    must(totals == MAP_FAILED ? -1 : 0, "totals");

    uint64_t value = (uint64_t)rank;
    for (int step = 0, stop = 0; !stop; step++) {
        MPI_Sendrecv_replace(&value, 1, MPI_UINT64_T, (rank + 1) % ranks, 0, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        value = value * UINT64_C(6364136223846793005) + totals[0] + 1;
        totals[0] += value;
        totals[step % WORDS] ^= value >> 7;
        must(dprintf(ledger, "step %d value %016" PRIx64 "\n", step, value), "ledger");
        must(pwrite(shared, totals, PAGE, ((off_t)step * ranks + rank) * PAGE), "shared");
        keep_notes(step);
        stop = steps > 0 ? step + 1 == steps : ordered("stop");
        MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
        if (steps == 0) usleep(PAUSE_MICROSECONDS);
    }
    must(close(ledger) | close(shared), "close");
    return MPI_Finalize();
}
