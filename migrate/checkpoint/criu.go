package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/checkpoint-restore/go-criu/v7/rpc"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"lull/migrate/pod"
	"lull/model"
)

const (
	program  = "/usr/sbin/criu"
	workDir  = pod.Stage + "/work"
	imageDir = pod.Stage + "/image"
	logPath  = workDir + "/criu.log"
	// CRIU 4.1, which Debian 13 has, takes a directory for its images only by way of a link.
	workLink, imageLink = workDir + "-link", imageDir + "-link"
	// configPath holds the options that CRIU's messages lack.
	configPath = pod.Stage + "/criu.conf"
	// firstInherited follows the standard streams and the socket.
	firstInherited = 4
)

// A call is one request to a CRIU process of its own. go-criu's client cannot choose that
// process's namespaces or credentials, so only its messages are used.
type call struct {
	owner        model.Owner
	capabilities []uintptr
	// namespaces is nil for the caller's own.
	namespaces *pod.Namespaces
	// inherited are CRIU's descriptors from firstInherited on.
	inherited []*os.File
	// started may move the process before it gets the request.
	started func(pid int) error
	// notified is told of each stage. An error aborts the call.
	notified func(stage string, pid int) error
}

func commonCapabilities() []uintptr {
	return []uintptr{
		unix.CAP_CHECKPOINT_RESTORE, unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_SYS_CHROOT, unix.CAP_SYS_RESOURCE,
		unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_SETPCAP, unix.CAP_SETGID, unix.CAP_SYS_TIME,
	}
}

func (c call) run(ctx context.Context, request *rpc.CriuReq) (*rpc.CriuResp, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "criu"), os.NewFile(uintptr(pair[1]), "criu")
	defer ours.Close()
	cmd, err := c.start(ctx, theirs)
	theirs.Close()
	if err != nil {
		return nil, fmt.Errorf("cannot start CRIU: %w", err)
	}
	// A process that CRIU left hanging may hold the other end open.
	defer context.AfterFunc(ctx, func() { _ = unix.Shutdown(pair[0], unix.SHUT_RDWR) })()
	response, err := c.converse(ours, cmd.Process.Pid, request)
	_ = unix.Shutdown(pair[0], unix.SHUT_RDWR)
	_ = cmd.Wait() // the response says how it went
	if err != nil && ctx.Err() != nil {
		return nil, errors.New("CRIU did not finish in time")
	}
	return response, err
}

func (c call) start(ctx context.Context, socket *os.File) (*exec.Cmd, error) {
	cmd := exec.CommandContext(ctx, program, "swrk", "3")
	cmd.ExtraFiles, cmd.Dir, cmd.Stderr = append([]*os.File{socket}, c.inherited...), "/", os.Stderr
	// CRIU packs the pod's /tmp with tar, which keeps modes, groups and fractions of seconds only if asked.
	const tarOptions = "--same-permissions --same-owner --format=posix"
	cmd.Env = []string{"PATH=" + pod.Stage + ":/usr/sbin:/usr/bin", "XDG_RUNTIME_DIR=" + workDir, "TAR_OPTIONS=" + tarOptions}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: c.owner.UID, Gid: c.owner.GID, Groups: c.owner.Groups}}
	for _, capability := range c.capabilities {
		// In a container, root may lack some.
		if held, _ := unix.PrctlRetInt(unix.PR_CAPBSET_READ, capability, 0, 0, 0); held == 1 {
			cmd.SysProcAttr.AmbientCaps = append(cmd.SysProcAttr.AmbientCaps, capability)
		}
	}
	return cmd, pod.OnOwnThread(func() error {
		if c.namespaces != nil {
			if err := c.namespaces.Enter(); err != nil {
				return err
			}
		}
		return cmd.Start()
	})
}

func (c call) converse(socket *os.File, pid int, request *rpc.CriuReq) (*rpc.CriuResp, error) {
	if c.started != nil {
		if err := c.started(pid); err != nil {
			return nil, err
		}
	}
	var aborted error
	for {
		response, err := exchange(socket, request)
		switch {
		case aborted != nil && (err != nil || response.GetType() != rpc.CriuReqType_NOTIFY):
			return nil, aborted
		case err != nil:
			return nil, fmt.Errorf("CRIU stopped answering: %w", err)
		case !response.GetSuccess():
			return nil, readFailure(response.GetCrErrmsg())
		case response.GetType() != rpc.CriuReqType_NOTIFY:
			return response, nil
		}
		if aborted == nil {
			aborted = c.notified(response.GetNotify().GetScript(), pid)
		}
		request = &rpc.CriuReq{Type: rpc.CriuReqType_NOTIFY.Enum(), NotifySuccess: new(aborted == nil)}
	}
}

func exchange(socket *os.File, request *rpc.CriuReq) (*rpc.CriuResp, error) {
	message, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	if _, err := socket.Write(message); err != nil {
		return nil, err
	}
	message = make([]byte, 16<<10)
	n, err := socket.Read(message)
	if err != nil {
		return nil, err
	}
	response := &rpc.CriuResp{}
	return response, proto.Unmarshal(message[:n], response)
}
