/* pingpong [FILE]
 *
 * Bounces messages between two MPI ranks, and prints the one-way latency of a byte and the bandwidth
 * of 4 MiB. With FILE it waits until that exists, and does so again over the same connection. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGE = 4 << 20, SMALL_TRIPS = 5000, LARGE_TRIPS = 50 };

/* Gives the seconds that a message takes one way. A fifth as many trips go first, untimed. */
static double bounce(int rank, int bytes, int trips) {
    static char message[LARGE];
    double began = 0;
    for (int trip = -trips / 5; trip < trips; trip++) {
        if (trip == 0) began = MPI_Wtime();
        if (rank == 0) {
            message[bytes - 1] = (char)trip;
            MPI_Send(message, bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        }
        MPI_Recv(message, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (message[bytes - 1] != (char)trip) MPI_Abort(MPI_COMM_WORLD, 1);
        if (rank == 1) MPI_Send(message, bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    }
    return (MPI_Wtime() - began) / trips / 2;
}

static void measure(int rank) {
    double small = bounce(rank, 1, SMALL_TRIPS), large = bounce(rank, LARGE, LARGE_TRIPS);
    if (rank == 0) printf("latency %.3f us bandwidth %.1f MB/s\n", small * 1e6, LARGE / large / 1e6);
    fflush(stdout);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    measure(rank);
    if (argc > 1) {
        while (access(argv[1], F_OK) != 0) usleep(10000);
        measure(rank);
    }
    return MPI_Finalize();
}
