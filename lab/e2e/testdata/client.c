/* Runs jobs through drmaa.h, and makes the mistakes that only C can. It prints nothing unless a check fails. */
#include <drmaa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char why[DRMAA_ERROR_STRING_BUFFER];
#define WHY why, sizeof why
#define CHECK(condition) check(condition, #condition)
#define OK(call) CHECK((call) == DRMAA_ERRNO_SUCCESS)
#define FAILS(code, call) CHECK((call) == DRMAA_ERRNO_##code)

static void check(int holds, const char *condition) {
	if (!holds) {
		fprintf(stderr, "not so: %s (%s)\n", condition, why);
		exit(1);
	}
}

static void small_buffers_and_null(drmaa_job_template_t *jt) {
	char small[8] = "xxxxxxx";
	OK(drmaa_set_attribute(jt, DRMAA_JOB_NAME, "abc\xc3\xa9", NULL, 0));
	OK(drmaa_get_attribute(jt, DRMAA_JOB_NAME, small, 5, WHY));
	CHECK(memcmp(small, "abc\0xxx", sizeof small) == 0);
	FAILS(INVALID_ARGUMENT, drmaa_set_attribute(jt, "colour", "red", small, 4));
	CHECK(memcmp(small, "can\0xxx", sizeof small) == 0);
	FAILS(INVALID_ARGUMENT, drmaa_set_attribute(NULL, DRMAA_WD, "/", NULL, 100));
	FAILS(INVALID_ARGUMENT, drmaa_set_attribute(jt, DRMAA_WD, NULL, WHY));
	FAILS(INVALID_ARGUMENT, drmaa_set_vector_attribute(jt, DRMAA_V_ARGV, NULL, WHY));
	FAILS(INVALID_ARGUMENT, drmaa_run_job(NULL, 100, jt, WHY));
	FAILS(INVALID_ARGUMENT, drmaa_run_job(small, 1, jt, WHY));
	FAILS(INVALID_ARGUMENT, drmaa_run_bulk_jobs(NULL, jt, 1, 2, 1, WHY));
	FAILS(INVALID_ARGUMENT, drmaa_synchronize(NULL, 0, 0, WHY));
	FAILS(INVALID_ARGUMENT, drmaa_wait(NULL, NULL, 0, NULL, 0, NULL, WHY));
	FAILS(INVALID_JOB, drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, 0, NULL, WHY));
	FAILS(INVALID_ARGUMENT, drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, small, 2, NULL, 0, NULL, WHY));
	drmaa_release_job_ids(NULL);
	for (int code = -1; code <= DRMAA_NO_ERRNO; code++)
		CHECK(*drmaa_strerror(code));
}

static void run_jobs(drmaa_job_template_t *jt) {
	char id[DRMAA_JOBNAME_BUFFER], name[DRMAA_SIGNAL_BUFFER];
	const char *args[] = {"-c", "[ $0 = 1 ] || kill -USR1 $$", DRMAA_PLACEHOLDER_INCR, NULL};
	drmaa_job_ids_t *ids;
	int count, status, flag;
	OK(drmaa_set_attribute(jt, DRMAA_JOB_NAME, "client-" DRMAA_PLACEHOLDER_INCR, WHY));
	OK(drmaa_set_vector_attribute(jt, DRMAA_V_ARGV, args, WHY));
	OK(drmaa_run_bulk_jobs(&ids, jt, 1, 2, 1, WHY));
	OK(drmaa_get_num_job_ids(ids, &count));
	CHECK(count == 2);

	OK(drmaa_get_next_job_id(ids, id, sizeof id));
	OK(drmaa_wait(id, NULL, 0, NULL, 90, NULL, WHY));
	OK(drmaa_job_ps(id, &status, WHY));
	CHECK(status == DRMAA_PS_DONE);

	OK(drmaa_get_next_job_id(ids, id, sizeof id));
	OK(drmaa_wait(id, NULL, 0, &status, 90, NULL, WHY));
	OK(drmaa_wifsignaled(&flag, status, WHY));
	OK(drmaa_wtermsig(name, sizeof name, status, WHY));
	CHECK(flag && strcmp(name, "SIGUSR1") == 0);
	FAILS(NO_MORE_ELEMENTS, drmaa_get_next_job_id(ids, id, sizeof id));
	drmaa_release_job_ids(ids);
}

static void fork_in_a_session(void) {
	int status = 1;
	if (fork() == 0)
		_exit(drmaa_exit(WHY) != DRMAA_ERRNO_NO_ACTIVE_SESSION || !strstr(why, "forked"));
	CHECK(wait(&status) > 0 && status == 0);
}

int main(void) {
	drmaa_job_template_t *jt;
	char contact[DRMAA_CONTACT_BUFFER];
	FAILS(NO_ACTIVE_SESSION, drmaa_allocate_job_template(&jt, WHY));
	FAILS(INVALID_CONTACT_STRING, drmaa_init("elsewhere", WHY));
	setenv("LULL_SOCKET", "no-such.sock", 1);
	FAILS(DRM_COMMUNICATION_FAILURE, drmaa_init(NULL, WHY));
	unsetenv("LULL_SOCKET");
	OK(drmaa_get_contact(contact, sizeof contact, WHY));
	OK(drmaa_init(contact, WHY));
	OK(drmaa_allocate_job_template(&jt, WHY));
	OK(drmaa_set_attribute(jt, DRMAA_REMOTE_COMMAND, "sh", WHY));
	small_buffers_and_null(jt);
	fork_in_a_session();
	run_jobs(jt);
	OK(drmaa_delete_job_template(jt, WHY));
	FAILS(INVALID_ARGUMENT, drmaa_delete_job_template(jt, WHY));
	OK(drmaa_exit(WHY));
	FAILS(NO_ACTIVE_SESSION, drmaa_exit(WHY));
	return 0;
}
