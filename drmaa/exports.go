// The core of libdrmaa.so, which the loader calls. It only converts between C and package session.
package main

/*
#include <stdint.h>
#include <stdlib.h>
typedef const char const_char;
*/
import "C"

import (
	"context"
	"runtime/cgo"

	"lull/drmaa/session"
)

var version = "dev"

// process is state that DRMAA imposes: no function takes a session.
var process session.Process

func main() {}

func inSession(diagnosis *C.char, size C.size_t, call func(*session.Session) error) C.int {
	return answer(diagnosis, size, func() error {
		s, err := process.Session()
		if err != nil {
			return err
		}
		return call(s)
	})
}

//export core_await_start
func core_await_start() {}

//export core_init
func core_init(contact *C.const_char, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		return process.Open(C.GoString(contact), environment())
	})
}

//export core_exit
func core_exit(diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		return process.Close()
	})
}

//export core_get_contact
func core_get_contact(to *C.char, size C.size_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		buffer(to, size)(process.Contact())
		return nil
	})
}

//export core_version
func core_version(major, minor *C.uint, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		*needed(major, "the place for the version"), *needed(minor, "the place for the version") = 1, 0
		return nil
	})
}

//export core_get_DRM_system
func core_get_DRM_system(to *C.char, size C.size_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		buffer(to, size)("Lull " + version)
		return nil
	})
}

//export core_get_DRMAA_implementation
func core_get_DRMAA_implementation(to *C.char, size C.size_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		buffer(to, size)("lull-drmaa " + version)
		return nil
	})
}

//export core_allocate_job_template
func core_allocate_job_template(jt *C.uintptr_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return inSession(diagnosis, diagnosisSize, func(*session.Session) error {
		*needed(jt, "the place for the template") = newHandle(new(session.Template))
		return nil
	})
}

//export core_delete_job_template
func core_delete_job_template(jt C.uintptr_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		template(jt)
		cgo.Handle(jt).Delete()
		return nil
	})
}

//export core_set_attribute
func core_set_attribute(jt C.uintptr_t, name, value *C.const_char, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		return template(jt).Set(goText(name, "the attribute's name"), goText(value, "the value"))
	})
}

//export core_get_attribute
func core_get_attribute(jt C.uintptr_t, name *C.const_char, to *C.char, size C.size_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		value, err := template(jt).Get(goText(name, "the attribute's name"))
		buffer(to, size)(value)
		return err
	})
}

//export core_set_vector_attribute
func core_set_vector_attribute(jt C.uintptr_t, name *C.const_char, values **C.const_char, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		return template(jt).SetVector(goText(name, "the attribute's name"), goTexts(needed(values, "the list of values")))
	})
}

//export core_get_vector_attribute
func core_get_vector_attribute(jt C.uintptr_t, name *C.const_char, to *C.uintptr_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		values, err := template(jt).GetVector(goText(name, "the attribute's name"))
		if err == nil {
			putList(to, values)
		}
		return err
	})
}

//export core_get_attribute_names
func core_get_attribute_names(to *C.uintptr_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		putList(to, session.Attributes())
		return nil
	})
}

//export core_get_vector_attribute_names
func core_get_vector_attribute_names(to *C.uintptr_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		putList(to, session.VectorAttributes())
		return nil
	})
}

//export core_run_job
func core_run_job(to *C.char, size C.size_t, jt C.uintptr_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return inSession(diagnosis, diagnosisSize, func(s *session.Session) error {
		checkIDSize(size)
		put := buffer(to, size)
		id, err := s.Run(template(jt), environment())
		put(id)
		return err
	})
}

//export core_run_bulk_jobs
func core_run_bulk_jobs(to *C.uintptr_t, jt C.uintptr_t, first, last, step C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return inSession(diagnosis, diagnosisSize, func(s *session.Session) error {
		needed(to, "the place for the ids")
		ids, err := s.RunBulk(template(jt), environment(), int(first), int(last), int(step))
		if err == nil {
			putList(to, ids)
		}
		return err
	})
}

//export core_control
func core_control(id *C.const_char, action C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return inSession(diagnosis, diagnosisSize, func(s *session.Session) error {
		return s.Control(goText(id, "the job's id"), session.Action(action))
	})
}

//export core_job_ps
func core_job_ps(id *C.const_char, to *C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return inSession(diagnosis, diagnosisSize, func(s *session.Session) error {
		state, err := s.State(goText(id, "the job's id"))
		*needed(to, "the place for the state") = C.int(state)
		return err
	})
}

//export core_synchronize
func core_synchronize(ids **C.const_char, timeout C.long, dispose C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return interruptibly(diagnosis, diagnosisSize, func(ctx context.Context, s *session.Session) error {
		return s.Synchronize(ctx, goTexts(needed(ids, "the list of ids")), int64(timeout), dispose != 0)
	})
}

//export core_wait
func core_wait(id *C.const_char, ended *C.char, size C.size_t, status *C.int, timeout C.long, usage *C.uintptr_t, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return interruptibly(diagnosis, diagnosisSize, func(ctx context.Context, s *session.Session) error {
		if ended != nil && size > 0 {
			checkIDSize(size)
		}
		end, err := s.Wait(ctx, goText(id, "the job's id"), int64(timeout))
		if end.ID == "" {
			return err
		}
		putText(ended, size, end.ID)
		if status != nil {
			*status = C.int(end.Status)
		}
		if usage != nil && err == nil {
			putList(usage, end.Usage)
		}
		return err
	})
}

//export core_wifexited
func core_wifexited(to *C.int, status C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		putFlag(to, session.Status(status).Exited())
		return nil
	})
}

//export core_wifsignaled
func core_wifsignaled(to *C.int, status C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		putFlag(to, session.Status(status).Signaled())
		return nil
	})
}

//export core_wcoredump
func core_wcoredump(to *C.int, status C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		putFlag(to, session.Status(status).CoreDumped())
		return nil
	})
}

//export core_wifaborted
func core_wifaborted(to *C.int, status C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		putFlag(to, session.Status(status).Aborted())
		return nil
	})
}

//export core_wexitstatus
func core_wexitstatus(to *C.int, status C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		*needed(to, "the place for the result") = C.int(session.Status(status).ExitCode())
		return nil
	})
}

//export core_wtermsig
func core_wtermsig(to *C.char, size C.size_t, status C.int, diagnosis *C.char, diagnosisSize C.size_t) C.int {
	return answer(diagnosis, diagnosisSize, func() error {
		buffer(to, size)(session.Status(status).Signal())
		return nil
	})
}

//export core_next
func core_next(handle C.uintptr_t, to *C.char, size C.size_t) C.int {
	return answer(nil, 0, func() error {
		put := buffer(to, size)
		item, err := list(handle).Next()
		if err == nil {
			put(item)
		}
		return err
	})
}

//export core_count
func core_count(handle C.uintptr_t, to *C.int) C.int {
	return answer(nil, 0, func() error {
		*needed(to, "the place for the count") = C.int(list(handle).Len())
		return nil
	})
}

//export core_release
func core_release(handle C.uintptr_t) {
	answer(nil, 0, func() error {
		list(handle)
		cgo.Handle(handle).Delete()
		return nil
	})
}
