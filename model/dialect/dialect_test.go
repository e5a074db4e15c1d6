package dialect

import (
	"testing"

	"lull/model"
)

func TestSurroundings(t *testing.T) {
	job := model.Job{
		ID: 57, Name: "sea", Request: model.Request{Ranks: 5, Threads: 1}, Parts: []model.Part{{Ranks: 2}, {Ranks: 2}, {Ranks: 1}},
		Task: &model.Task{Series: 41, Index: 3, Of: model.Span{First: 1, Last: 9, Step: 2}, Count: 5},
	}
	const slots = "pod0\npod0\npod1\npod1\npod2\n"
	// A variable that names a file stands for what that holds.
	for name, want := range map[model.Dialect]map[string]string{
		"":               {"PBS_JOBID": ""},
		model.Torque:     {"PBS_JOBID": "41[3].lull", "PBS_ARRAYID": "3", "PBS_NP": "5", "PBS_NUM_NODES": "3", "PBS_NODEFILE": slots},
		model.PBSPro:     {"PBS_ARRAY_ID": "41[].lull", "PBS_ARRAY_INDEX": "3", "PBS_NCPUS": "5", "PBS_NODEFILE": slots},
		model.GridEngine: {"JOB_ID": "41", "SGE_TASK_ID": "3", "NSLOTS": "5", "PE_HOSTFILE": "pod0 2 lull@pod0 UNDEFINED\npod1 2 lull@pod1 UNDEFINED\npod2 1 lull@pod2 UNDEFINED\n"},
		model.DQS:        {"JOB_ID": "41", "HOSTS_FILE": slots},
		model.LSF:        {"LSB_JOBID": "41", "LSB_JOBINDEX": "3", "LSB_HOSTS": "pod0 pod0 pod1 pod1 pod2", "LSB_MCPU_HOSTS": "pod0 2 pod1 2 pod2 1"},
		model.Slurm:      {"SLURM_JOB_ID": "57", "SLURM_ARRAY_JOB_ID": "41", "SLURM_TASKS_PER_NODE": "2(x2),1", "SLURM_JOB_NODELIST": "pod0,pod1,pod2"},
	} {
		job.Dialect = name
		variables, files := Surroundings(job, []string{"pod0", "pod1", "pod2"})
		for variable, value := range want {
			got := variables[variable]
			if content, isFile := files[got]; isFile {
				got = string(content)
			}
			if got != value {
				t.Errorf("%s: %s gives %q; want %q", name, variable, got, value)
			}
		}
	}
}

func TestARunOfARecurringJobIsNoTask(t *testing.T) {
	variables, _ := Surroundings(model.Job{ID: 57, Dialect: model.GridEngine, Task: &model.Task{Series: 41, Index: 3}}, nil)
	if variables["JOB_ID"] != "57" || variables["SGE_TASK_ID"] != "undefined" {
		t.Errorf("got %v", variables)
	}
}

func TestParseJobID(t *testing.T) {
	for text, want := range map[string]model.JobID{"41": 41, "41.lull": 41, "41[].big.example": 41, "41[3].lull": 0, "sea": 0, "0.lull": 0} {
		if id, err := ParseJobID(text); id != want || (err == nil) != (want != 0) {
			t.Errorf("%s: got %d, %v; want %d", text, id, err, want)
		}
	}
}
