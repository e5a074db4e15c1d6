package podinit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A task of srun may be a program of any MPI, or a script that runs one. So each installed MPI's own
// launcher starts a stand-in for every task. The task gets the variables that its stand-in was
// given, and through them finds its peers. The stand-in lasts at least as long as the task does.
const standInCommand = "stand-in"

// A wireUp is one MPI's launcher, ready for the path of a host file and a number of ranks.
type wireUp struct {
	program string
	args    func(hostFile, ranks string) []string
	env     func(hostFile string) []string
	// lingers keeps each stand-in until the step ends. Hydra learns that a rank has died from its
	// connection, and does not look at that once the stand-in has gone.
	lingers bool
}

// installedWireUps gives those that so many tasks need. A lone one needs none, and may then call mpirun
// itself. But Open MPI 4, whose daemon is orted, would take it for a task of the real Slurm's.
func installedWireUps(tasks int) (found []wireUp) {
	info, err := exec.LookPath("ompi_info")
	_, noOrted := os.Stat(filepath.Join(filepath.Dir(info), "orted"))
	if err == nil && (tasks > 1 || noOrted == nil) {
		// In Debian, plain mpirun may be another MPI's.
		program, err := exec.LookPath(filepath.Join(filepath.Dir(info), "mpirun.openmpi"))
		if err != nil {
			program = filepath.Join(filepath.Dir(info), "mpirun")
		}
		found = append(found, wireUp{
			program: program,
			args: func(hostFile, ranks string) []string {
				return []string{"--allow-run-as-root", "--hostfile", hostFile, "--map-by", "seq", "-n", ranks}
			},
			// The job's own host list would limit this one.
			env: func(hostFile string) []string {
				return []string{"PRTE_MCA_prte_default_hostfile=" + hostFile, "OMPI_MCA_orte_default_hostfile=" + hostFile}
			},
		})
	}
	if program, err := exec.LookPath("mpiexec.hydra"); err == nil && tasks > 1 {
		found = append(found, wireUp{
			program: program,
			args:    func(hostFile, ranks string) []string { return []string{"-pmi-port", "-f", hostFile, "-n", ranks} },
			env:     func(string) []string { return nil },
			lingers: true,
		})
	}
	return found
}

// standIn tells srun its variables, and ends when srun hangs up.
func standIn(address string) error {
	conn, err := dial(address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(asBytes(os.Environ())); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, conn) // a reset is a hang-up too
	return nil
}

// A seat is a task's place in one MPI. Closing it ends the stand-in.
type seat struct {
	net.Conn
	env     []string
	lingers bool
}

// seatTasks gives the seat of each task, and a channel for the launcher's exit status.
func (l *launch) seatTasks(mpi wireUp) ([]seat, <-chan int, error) {
	listener, err := listen("0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	hostFile, err := l.writeHostFile()
	if err != nil {
		return nil, nil, err
	}
	defer os.Remove(hostFile)
	self, err := os.Hostname()
	if err != nil {
		return nil, nil, err
	}
	given := joinEnv(os.Environ(), mpi.env(hostFile))
	address := fmt.Sprintf("%s:%d", self, listener.Addr().(*net.TCPAddr).Port)
	req := l.base
	req.Env = asBytes(given)
	req.Command = []byte("exec " + quote(slices.Concat([]string{mpi.program}, mpi.args(hostFile, strconv.Itoa(len(l.tasks))), []string{ProgramPath, standInCommand, address})...))
	var said strings.Builder
	ended := make(chan int, 1)
	go func() {
		status, err := l.runIn(self, req, attachment{stdin: strings.NewReader(""), stdout: &said, stderr: &said})
		if err != nil {
			status = 1
			said.WriteString(err.Error())
		}
		listener.Close()
		ended <- status
	}()
	seats := make([]seat, len(l.tasks))
	for range seats {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			<-ended
			return nil, nil, fmt.Errorf("%s could not connect the tasks; if they use no MPI, give --mpi=none. It said: %s", mpi.program, strings.Join(strings.Fields(said.String()), " "))
		}
		var env [][]byte
		if err == nil {
			err = json.NewDecoder(conn).Decode(&env)
		}
		if err != nil {
			return nil, nil, err
		}
		added := slices.DeleteFunc(asStrings(env), func(variable string) bool { return slices.Contains(given, variable) || isSetByShell(variable) })
		rank := rankIn(added)
		if rank < 0 || rank >= len(seats) || seats[rank].Conn != nil {
			return nil, nil, fmt.Errorf("%s gave a task no rank of its own; if the tasks use no MPI, give --mpi=none", mpi.program)
		}
		seats[rank] = seat{conn, added, mpi.lingers}
	}
	return seats, ended, nil
}

func (l *launch) writeHostFile() (string, error) {
	file, err := os.CreateTemp("/tmp", "srun-hosts-")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, task := range l.tasks {
		text.WriteString(l.podOf(task) + "\n")
	}
	_, err = file.WriteString(text.String())
	return file.Name(), errors.Join(err, file.Close())
}

func rankIn(env []string) int {
	for _, variable := range env {
		if name, value, _ := strings.Cut(variable, "="); name == "PMIX_RANK" || name == "PMI_ID" {
			if rank, err := strconv.Atoi(value); err == nil {
				return rank
			}
		}
	}
	return -1
}

// isSetByShell reports whether a variable is one that a shell rewrites on the way.
func isSetByShell(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"_", "PWD", "OLDPWD", "SHLVL"}, name) || strings.HasPrefix(name, "BASH_FUNC_")
}
