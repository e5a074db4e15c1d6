package main

/*
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <signal.h>

// Waits for fd, and gives 1 if a signal that asks a program to stop was handled first. Other
// signals are let in between the polls, so that a child's end or a resized window ends no wait.
static int interrupted(int fd) {
	const int stopping[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGALRM};
	const struct timespec turn = {.tv_nsec = 250000000};
	struct pollfd done = {.fd = fd, .events = POLLIN};
	sigset_t usual, waiting;
	pthread_sigmask(SIG_BLOCK, NULL, &usual);
	sigfillset(&waiting);
	for (unsigned i = 0; i < sizeof stopping / sizeof *stopping; i++)
		if (!sigismember(&usual, stopping[i]))
			sigdelset(&waiting, stopping[i]);
	int ready;
	while ((ready = ppoll(&done, 1, &turn, &waiting)) == 0)
		;
	return ready < 0 && errno == EINTR;
}
*/
import "C"

import (
	"context"
	"encoding/binary"

	"golang.org/x/sys/unix"

	"lull/drmaa/session"
)

// interruptibly runs a wait that Ctrl-C ends. Python acts on a signal only once C has returned.
func interruptibly(diagnosis *C.char, size C.size_t, wait func(context.Context, *session.Session) error) C.int {
	done, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return answer(diagnosis, size, func() error { return session.TryLater.Errorf("cannot wait: %v; close some files", err) })
	}
	defer unix.Close(done)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	result := make(chan C.int)
	go func() {
		code := inSession(diagnosis, size, func(s *session.Session) error { return wait(ctx, s) })
		_, _ = unix.Write(done, binary.NativeEndian.AppendUint64(nil, 1)) // An empty counter has room.
		result <- code
	}()
	if C.interrupted(C.int(done)) != 0 {
		cancel()
	}
	return <-result
}
