package batch

import (
	"strings"
	"testing"
)

func TestAnEndCommandIsKeptAsItWasWritten(t *testing.T) {
	d := newDesk(t)
	job, err := d.submit("true\n", "on-end=\ufeffecho \"$A\"\r\n\r\necho b\r")
	if got := string(job.Launch.OnEnd); err != nil || got != "echo \"$A\"\n\necho b" {
		t.Errorf("got %q, %v", got, err)
	}
	for text, want := range map[string]string{" ": "it is empty", "a\x00": "NUL", strings.Repeat("x", 17<<10): "put the commands in a script"} {
		if _, err := d.submit("true\n", "on-end="+text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.10q: got %v", text, err)
		}
	}
}

func TestADirectiveForMailPointsToOnEnd(t *testing.T) {
	d := newDesk(t)
	for directive, points := range map[string]bool{
		"#PBS -m abe": true, "#$ -M ann@example.org": true, "#SBATCH --mail-type=END": true, "#BSUB -N": true, "#BSUB -u ann": true,
		"#PBS -m n": false, "#SBATCH --mail-type=NONE": false, "#PBS -A ocean": false,
	} {
		job, err := d.submit(directive + "\ntrue\n")
		if notes := strings.Join(job.Notes(), "\n"); err != nil || len(job.Ignored) != 1 || strings.Contains(notes, "--on-end") != points {
			t.Errorf("%s: got %q, %v", directive, notes, err)
		}
	}
	if job, _ := d.submit("#PBS -m e\ntrue\n", "on-end=true"); strings.Contains(job.Notes()[0], "--on-end") {
		t.Error("it is offered to one who has given it")
	}
}
