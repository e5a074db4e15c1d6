//go:build system

package api_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"lull/api"
	"lull/model"
)

func (s *site) checkThatOutputIsReadWithItsOwnersRights() {
	in := func(name string) string { return filepath.Join(s.dir, name) }
	writing := func(name string) model.JobID {
		return s.store(func(job *model.Job) {
			ended(job)
			job.Output, job.ErrorOutput = in(name), in("errors")
		})
	}
	text := bytes.Repeat([]byte("\xff\x00 any bytes\n"), api.MaxOutputBytes/10)
	for name, content := range map[string][]byte{"out": text, "errors": []byte("oh"), "roots": []byte("secret")} {
		s.must(os.WriteFile(in(name), content, 0o600))
	}
	s.must(os.Chown(in("out"), 1, 1))
	s.must(os.Chown(in("errors"), 1, 1))
	id := writing("out")
	var copied bytes.Buffer
	if next, err := s.desk1.CopyOutput(s.ctx, &copied, id, api.OutputQuery{Offset: 3}); err != nil || next != int64(len(text)) || !bytes.Equal(copied.Bytes(), text[3:]) {
		s.Errorf("copied %d bytes up to %d, %v; want all up to %d", copied.Len(), next, err, len(text))
	}
	if output, err := s.desk1.Output(s.ctx, id, api.OutputQuery{Errors: true, Offset: 1}); err != nil || string(output.Data) != "h" || output.Next != 2 {
		s.Errorf("of the errors: got %+v, %v", output, err)
	}
	if output, err := s.desk1.Output(s.ctx, id, api.OutputQuery{Errors: true, Offset: 9}); err != nil || len(output.Data) != 0 || output.Next != 0 || output.Size != 2 {
		s.Errorf("past the end: got %+v, %v", output, err)
	}
	for _, id := range []model.JobID{writing("none"), s.store(func(job *model.Job) { job.Output = in("out") })} {
		if output, err := s.desk1.Output(s.ctx, id, api.OutputQuery{}); err != nil || !output.Missing {
			s.Errorf("job %d: got %d bytes, %v; want it missing", id, len(output.Data), err)
		}
	}

	s.must(syscall.Mkfifo(in("fifo"), 0o666))
	s.must(os.Symlink("roots", in("link")))
	s.must(os.Symlink("/proc/self/status", in("kernel")))
	s.must(os.Symlink("/proc/self/root"+in("out"), in("magic")))
	for name, want := range map[string]api.Error{
		"roots":  {Status: http.StatusForbidden, Message: "as ada on desk1: permission denied"},
		"link":   {Status: http.StatusForbidden, Message: "permission denied"},
		"fifo":   {Status: http.StatusConflict, Message: "not a regular file"},
		"kernel": {Status: http.StatusConflict, Message: "not a regular file"},
		"magic":  {Status: http.StatusConflict, Message: "symbolic links"},
	} {
		_, err := s.desk1.Output(s.ctx, writing(name), api.OutputQuery{})
		s.refused(err, want.Status, want.Message)
	}
	s.change(id, func(job *model.Job) { job.OnlyHost, job.WorkDir.Path = "desk2", s.dir })
	_, err := s.desk1.Output(s.ctx, id, api.OutputQuery{})
	s.refused(err, http.StatusConflict, "only on desk2")
}
