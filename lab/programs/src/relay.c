/* relay SEED [ROUNDS]
 *
 * A PVM master, which spawns two copies of itself on the virtual machine's last host. They
 * scramble a block that it passes from one to the other: the first by way of the daemons' UDP, and
 * the second over TCP. Without ROUNDS it goes on until the file "stop" exists. */
#include <pvm3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { WORKERS = 2, WORDS = 2048, TAG = 1 };

static int check(int result) {
    if (result < 0) exit(1); /* PVM has said why */
    return result;
}

static void send_block(int to, unsigned *block) { check(pvm_psend(to, TAG, block, WORDS, PVM_UINT)); }

static void receive_block(int from, unsigned *block) {
    check(pvm_recv(from, TAG));
    check(pvm_upkuint(block, WORDS, 1));
}

/* It ends when the virtual machine is halted. */
static void work(int master, int direct) {
    unsigned block[WORDS], state = 0;
    pvm_setopt(PvmRoute, direct ? PvmRouteDirect : PvmDontRoute);
    for (;;) {
        receive_block(master, block);
        for (int pass = 0; pass < 200; pass++)
            for (int i = 0; i < WORDS; i++) block[i] = state = (state ^ (state >> 15)) * 2654435761U + block[i];
        send_block(master, block);
    }
}

static void spawn(char *program, int *workers) {
    int hosts, kinds;
    struct pvmhostinfo *host;
    char *path = realpath(program, NULL);
    check(pvm_config(&hosts, &kinds, &host));
    for (int i = 0; i < WORKERS; i++) {
        char *args[] = {i == 0 ? "routed" : "direct", NULL};
        check(pvm_spawn(path, args, PvmTaskHost, host[hosts - 1].hi_name, 1, &workers[i]));
        check(workers[i]);
    }
    free(path);
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    check(pvm_mytid());
    pvm_setopt(PvmAutoErr, 0);
    int master = pvm_parent();
    pvm_setopt(PvmAutoErr, 1);
    if (master != PvmNoParent) work(master, argv[1][0] == 'd');

    unsigned block[WORDS] = {(unsigned)atoi(argv[1])};
    int workers[WORKERS], rounds = argc > 2 ? atoi(argv[2]) : 0, round = 0;
    spawn(argv[0], workers);
    do {
        for (int i = 0; i < WORKERS; i++) {
            send_block(workers[i], block);
            receive_block(workers[i], block);
        }
        printf("round %d checksum %08x\n", ++round, block[WORDS - 1]);
        fflush(stdout);
    } while (rounds ? round < rounds : access("stop", F_OK) != 0);
    return pvm_exit();
}
