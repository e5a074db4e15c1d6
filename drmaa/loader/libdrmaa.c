/* libdrmaa.so passes each call to the core, which is in Go, and loads that at the first one.
 * Go's threads do not survive fork. This way a program may link or import the library, then
 * fork, and have a session in each child. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "drmaa.h"
#include "libdrmaa-core.h"

static pthread_once_t loading = PTHREAD_ONCE_INIT;
static _Atomic pid_t loaded_by;
static void *core;
static char load_error[DRMAA_ERROR_STRING_BUFFER];

/* $ORIGIN would be the directory of a link to this library, if it was loaded through one. */
static void *open_core(void) {
	Dl_info self;
	char library[PATH_MAX], path[PATH_MAX + 32] = "$ORIGIN/lull-drmaa/libdrmaa-core.so";
	if (dladdr(&core, &self) && realpath(self.dli_fname, library))
		snprintf(path, sizeof path, "%s/lull-drmaa/libdrmaa-core.so", dirname(library));
	return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static void load(void) {
	sigset_t all, signals;
	struct rlimit files;
	loaded_by = getpid();
	/* Go's threads inherit this mask, and so leave the program's signals to the program. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &signals);
	getrlimit(RLIMIT_NOFILE, &files);
	core = open_core();
	__typeof__(&core_await_start) await_start = core ? dlsym(core, "core_await_start") : NULL;
	if (await_start) {
		await_start();
	} else {
		snprintf(load_error, sizeof load_error, "cannot load Lull's DRMAA core (%s); reinstall lull-drmaa", dlerror());
		core = NULL;
	}
	/* Go raises this limit as it starts, which breaks a program that uses select. */
	setrlimit(RLIMIT_NOFILE, &files);
	pthread_sigmask(SIG_SETMASK, &signals, NULL);
}

static void *find(const char *name, char *diagnosis, size_t diagnosis_size) {
	const char *why = "cannot use DRMAA in a process that was forked after its parent had used it; "
		"fork before the first call, or use threads";
	if (!loaded_by || loaded_by == getpid()) {
		pthread_once(&loading, load);
		if (core)
			return dlsym(core, name);
		why = load_error;
	}
	if (diagnosis)
		snprintf(diagnosis, diagnosis_size, "%s", why);
	return NULL;
}

#define FORWARD(name, ...) \
	__typeof__(&core_##name) call = find("core_" #name, diagnosis, diagnosis_size); \
	return call ? call(__VA_ARGS__) : DRMAA_ERRNO_NO_ACTIVE_SESSION

int drmaa_init(const char *contact, char *diagnosis, size_t diagnosis_size) {
	FORWARD(init, contact, diagnosis, diagnosis_size);
}

int drmaa_exit(char *diagnosis, size_t diagnosis_size) {
	FORWARD(exit, diagnosis, diagnosis_size);
}

int drmaa_get_contact(char *contact, size_t size, char *diagnosis, size_t diagnosis_size) {
	FORWARD(get_contact, contact, size, diagnosis, diagnosis_size);
}

int drmaa_version(unsigned int *major, unsigned int *minor, char *diagnosis, size_t diagnosis_size) {
	FORWARD(version, major, minor, diagnosis, diagnosis_size);
}

int drmaa_get_DRM_system(char *name, size_t size, char *diagnosis, size_t diagnosis_size) {
	FORWARD(get_DRM_system, name, size, diagnosis, diagnosis_size);
}

int drmaa_get_DRMAA_implementation(char *name, size_t size, char *diagnosis, size_t diagnosis_size) {
	FORWARD(get_DRMAA_implementation, name, size, diagnosis, diagnosis_size);
}

int drmaa_allocate_job_template(drmaa_job_template_t **jt, char *diagnosis, size_t diagnosis_size) {
	FORWARD(allocate_job_template, (uintptr_t *)jt, diagnosis, diagnosis_size);
}

int drmaa_delete_job_template(drmaa_job_template_t *jt, char *diagnosis, size_t diagnosis_size) {
	FORWARD(delete_job_template, (uintptr_t)jt, diagnosis, diagnosis_size);
}

int drmaa_set_attribute(drmaa_job_template_t *jt, const char *name, const char *value, char *diagnosis, size_t diagnosis_size) {
	FORWARD(set_attribute, (uintptr_t)jt, name, value, diagnosis, diagnosis_size);
}

int drmaa_get_attribute(drmaa_job_template_t *jt, const char *name, char *value, size_t size,
	char *diagnosis, size_t diagnosis_size) {
	FORWARD(get_attribute, (uintptr_t)jt, name, value, size, diagnosis, diagnosis_size);
}

int drmaa_set_vector_attribute(drmaa_job_template_t *jt, const char *name, const char *values[],
	char *diagnosis, size_t diagnosis_size) {
	FORWARD(set_vector_attribute, (uintptr_t)jt, name, values, diagnosis, diagnosis_size);
}

int drmaa_get_vector_attribute(drmaa_job_template_t *jt, const char *name, drmaa_attr_values_t **values,
	char *diagnosis, size_t diagnosis_size) {
	FORWARD(get_vector_attribute, (uintptr_t)jt, name, (uintptr_t *)values, diagnosis, diagnosis_size);
}

int drmaa_get_attribute_names(drmaa_attr_names_t **names, char *diagnosis, size_t diagnosis_size) {
	FORWARD(get_attribute_names, (uintptr_t *)names, diagnosis, diagnosis_size);
}

int drmaa_get_vector_attribute_names(drmaa_attr_names_t **names, char *diagnosis, size_t diagnosis_size) {
	FORWARD(get_vector_attribute_names, (uintptr_t *)names, diagnosis, diagnosis_size);
}

int drmaa_run_job(char *id, size_t size, const drmaa_job_template_t *jt, char *diagnosis, size_t diagnosis_size) {
	FORWARD(run_job, id, size, (uintptr_t)jt, diagnosis, diagnosis_size);
}

int drmaa_run_bulk_jobs(drmaa_job_ids_t **ids, const drmaa_job_template_t *jt, int first, int last, int step,
	char *diagnosis, size_t diagnosis_size) {
	FORWARD(run_bulk_jobs, (uintptr_t *)ids, (uintptr_t)jt, first, last, step, diagnosis, diagnosis_size);
}

int drmaa_control(const char *id, int action, char *diagnosis, size_t diagnosis_size) {
	FORWARD(control, id, action, diagnosis, diagnosis_size);
}

int drmaa_job_ps(const char *id, int *state, char *diagnosis, size_t diagnosis_size) {
	FORWARD(job_ps, id, state, diagnosis, diagnosis_size);
}

int drmaa_synchronize(const char *ids[], signed long timeout, int dispose, char *diagnosis, size_t diagnosis_size) {
	FORWARD(synchronize, ids, timeout, dispose, diagnosis, diagnosis_size);
}

int drmaa_wait(const char *id, char *ended, size_t size, int *status, signed long timeout, drmaa_attr_values_t **usage,
	char *diagnosis, size_t diagnosis_size) {
	FORWARD(wait, id, ended, size, status, timeout, (uintptr_t *)usage, diagnosis, diagnosis_size);
}

int drmaa_wifexited(int *exited, int status, char *diagnosis, size_t diagnosis_size) {
	FORWARD(wifexited, exited, status, diagnosis, diagnosis_size);
}

int drmaa_wexitstatus(int *code, int status, char *diagnosis, size_t diagnosis_size) {
	FORWARD(wexitstatus, code, status, diagnosis, diagnosis_size);
}

int drmaa_wifsignaled(int *signaled, int status, char *diagnosis, size_t diagnosis_size) {
	FORWARD(wifsignaled, signaled, status, diagnosis, diagnosis_size);
}

int drmaa_wtermsig(char *name, size_t size, int status, char *diagnosis, size_t diagnosis_size) {
	FORWARD(wtermsig, name, size, status, diagnosis, diagnosis_size);
}

int drmaa_wcoredump(int *dumped, int status, char *diagnosis, size_t diagnosis_size) {
	FORWARD(wcoredump, dumped, status, diagnosis, diagnosis_size);
}

int drmaa_wifaborted(int *aborted, int status, char *diagnosis, size_t diagnosis_size) {
	FORWARD(wifaborted, aborted, status, diagnosis, diagnosis_size);
}

/* The three kinds of list are one to the core. One that it cannot reach is empty, so that a loop over it ends. */
#define LIST(one, many) \
	int drmaa_get_next_##one(drmaa_##many##_t *list, char *item, size_t size) { \
		__typeof__(&core_next) next = find("core_next", NULL, 0); \
		return next ? next((uintptr_t)list, item, size) : DRMAA_ERRNO_NO_MORE_ELEMENTS; \
	} \
	int drmaa_get_num_##many(drmaa_##many##_t *list, int *count) { \
		__typeof__(&core_count) measure = find("core_count", NULL, 0); \
		return measure ? measure((uintptr_t)list, count) : DRMAA_ERRNO_NO_ACTIVE_SESSION; \
	} \
	void drmaa_release_##many(drmaa_##many##_t *list) { \
		__typeof__(&core_release) release = find("core_release", NULL, 0); \
		if (release) \
			release((uintptr_t)list); \
	}

LIST(attr_name, attr_names)
LIST(attr_value, attr_values)
LIST(job_id, job_ids)

const char *drmaa_strerror(int code) {
	static const char *const meanings[DRMAA_NO_ERRNO] = {
		[DRMAA_ERRNO_SUCCESS] = "success",
		[DRMAA_ERRNO_INTERNAL_ERROR] = "a fault in the library",
		[DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE] = "the cluster cannot be reached",
		[DRMAA_ERRNO_AUTH_FAILURE] = "the user may not do that",
		[DRMAA_ERRNO_INVALID_ARGUMENT] = "an argument is invalid",
		[DRMAA_ERRNO_NO_ACTIVE_SESSION] = "no session is open",
		[DRMAA_ERRNO_NO_MEMORY] = "out of memory",
		[DRMAA_ERRNO_INVALID_CONTACT_STRING] = "the contact is invalid",
		[DRMAA_ERRNO_DEFAULT_CONTACT_STRING_ERROR] = "the default contact cannot be used",
		[DRMAA_ERRNO_NO_DEFAULT_CONTACT_STRING_SELECTED] = "there is no default contact",
		[DRMAA_ERRNO_DRMS_INIT_FAILED] = "the session could not be opened",
		[DRMAA_ERRNO_ALREADY_ACTIVE_SESSION] = "a session is already open",
		[DRMAA_ERRNO_DRMS_EXIT_ERROR] = "the session could not be closed",
		[DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT] = "an attribute is in the wrong form",
		[DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE] = "an attribute has an invalid value",
		[DRMAA_ERRNO_CONFLICTING_ATTRIBUTE_VALUES] = "attributes contradict each other",
		[DRMAA_ERRNO_TRY_LATER] = "the cluster is busy",
		[DRMAA_ERRNO_DENIED_BY_DRM] = "the job was refused",
		[DRMAA_ERRNO_INVALID_JOB] = "there is no such job",
		[DRMAA_ERRNO_RESUME_INCONSISTENT_STATE] = "the job is not suspended",
		[DRMAA_ERRNO_SUSPEND_INCONSISTENT_STATE] = "the job is not running",
		[DRMAA_ERRNO_HOLD_INCONSISTENT_STATE] = "the job is not queued",
		[DRMAA_ERRNO_RELEASE_INCONSISTENT_STATE] = "the job is not held",
		[DRMAA_ERRNO_EXIT_TIMEOUT] = "the wait ended before the job did",
		[DRMAA_ERRNO_NO_RUSAGE] = "the job has ended, and there is no record of how",
		[DRMAA_ERRNO_NO_MORE_ELEMENTS] = "the list has no more items",
	};
	return code >= 0 && code < DRMAA_NO_ERRNO ? meanings[code] : "not a DRMAA error code";
}
