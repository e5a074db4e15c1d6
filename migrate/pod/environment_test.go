package pod

import (
	"strings"
	"testing"

	"lull/model"
)

func TestAJobsVariablesAreItsOwnAndNotItsSubmitters(t *testing.T) {
	var inherited [][]byte
	for variable := range strings.FieldsSeq("LULL_TASK_ID=9 LULL_ARRAY_ID=8 OMP_NUM_THREADS=5 PATH=/lull/bin:/opt/bin:/usr/bin PWD=/work TMPDIR=/work/tmp") {
		inherited = append(inherited, []byte(variable))
	}
	for _, c := range []struct {
		job  model.Job
		want string
	}{
		{model.Job{}, "LULL_TASK_ID= LULL_ARRAY_ID= OMP_NUM_THREADS=2 PATH=/lull/bin:/opt/bin:/usr/bin PWD=/home/m TMPDIR=/work/tmp"},
		{model.Job{Task: &model.Task{Series: 40}}, "LULL_TASK_ID=0 LULL_ARRAY_ID=40"},
		{model.Job{Dialect: model.Torque}, "OMP_NUM_THREADS=5 TMPDIR=/work/tmp PBS_JOBFS=/work/tmp"},
		{model.Job{Dialect: model.PBSPro}, "OMP_NUM_THREADS=2"},
		{model.Job{ID: 41, Dialect: model.GridEngine}, "TMPDIR=/tmp/lull-41"},
	} {
		c.job.Request.Threads = 2
		got := map[string]string{}
		for _, variable := range environment(c.job, newConfig(c.job, model.Launch{StartDir: "/home/m"}), inherited, nil) {
			name, value, _ := strings.Cut(string(variable), "=")
			got[name] = value
		}
		for variable := range strings.FieldsSeq(c.want) {
			if name, value, _ := strings.Cut(variable, "="); got[name] != value {
				t.Errorf("dialect %q, task %v: %s is %q, want %q", c.job.Dialect, c.job.Task, name, got[name], value)
			}
		}
	}
}
