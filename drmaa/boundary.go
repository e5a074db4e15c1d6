package main

/*
#include <stdint.h>
#include <stdlib.h>
extern char **environ;
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"strings"
	"unsafe"

	"lull/drmaa/session"
)

// answer gives C the code of what a call returns, and lets no panic past.
func answer(diagnosis *C.char, size C.size_t, call func() error) (code C.int) {
	report := func(err error) {
		if code = C.int(session.CodeOf(err)); err != nil {
			putText(diagnosis, size, strings.ToValidUTF8(err.Error(), "?"))
		}
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case misuse:
			report(session.InvalidArgument.Errorf("%s", cause))
		default:
			report(session.Fault(cause))
		}
	}()
	report(call())
	return code
}

// A misuse is the panic with which a bad pointer ends a call.
type misuse string

func needed[T any](pointer *T, what string) *T {
	if pointer == nil {
		panic(misuse(what + " is NULL"))
	}
	return pointer
}

// buffer gives a function that fills the caller's, which must have room.
func buffer(to *C.char, size C.size_t) func(string) {
	if needed(to, "the buffer for the result"); size == 0 {
		panic(misuse("the buffer for the result has a size of 0"))
	}
	return func(text string) { putText(to, size, text) }
}

// checkIDSize refuses a buffer that could cut an id short, which would then be another job's.
func checkIDSize(size C.size_t) {
	if size < session.IDSize {
		panic(misuse(fmt.Sprintf("the buffer for the job's id is too small; give it %d bytes or more", session.IDSize)))
	}
}

func putText(to *C.char, size C.size_t, text string) {
	if to != nil && size > 0 {
		text = session.Cut(text, int(min(size-1, C.size_t(len(text))))) + "\x00"
		copy(unsafe.Slice((*byte)(unsafe.Pointer(to)), len(text)), text)
	}
}

func goText(text *C.char, what string) string { return C.GoString(needed(text, what)) }

func goTexts(list **C.char) (texts []string) {
	for ; list != nil && *list != nil; list = (**C.char)(unsafe.Add(unsafe.Pointer(list), unsafe.Sizeof(list))) {
		texts = append(texts, C.GoString(*list))
	}
	return texts
}

// environment is the program's as it is now. Go's own is that with which the program started.
func environment() map[string]string {
	values := map[string]string{}
	for _, variable := range goTexts(C.environ) {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	return values
}

// C holds Go's values by number, so that one which it has released is an error and not a crash.
func newHandle(value any) C.uintptr_t { return C.uintptr_t(cgo.NewHandle(value)) }

func held[T any](handle C.uintptr_t, what string) T {
	defer func() {
		if recover() != nil {
			panic(misuse(what + " is NULL, or has been released"))
		}
	}()
	return cgo.Handle(handle).Value().(T)
}

func template(handle C.uintptr_t) *session.Template {
	return held[*session.Template](handle, "the job template")
}

func list(handle C.uintptr_t) *session.List { return held[*session.List](handle, "the list") }

func putList(to *C.uintptr_t, items []string) {
	*needed(to, "the place for the list") = newHandle(session.NewList(items))
}

func putFlag(to *C.int, set bool) {
	if *needed(to, "the place for the result") = 0; set {
		*to = 1
	}
}
