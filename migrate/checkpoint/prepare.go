package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/checkpoint-restore/go-criu/v7/rpc"
	"github.com/google/renameio/v2"

	"lull/migrate/pod"
	"lull/model"
)

const (
	probeTimeout = time.Minute
	// kernelFactsPath is where CRIU looks for what it has learnt of the kernel.
	kernelFactsPath = workDir + "/criu.kdat"
)

// Build names the installed CRIU. It changes whenever the program does.
func Build() (string, error) {
	info, err := os.Stat(program)
	if err != nil {
		return "", fmt.Errorf("cannot find CRIU: %w", err)
	}
	return fmt.Sprintf("%d-%d", info.Sys().(*syscall.Stat_t).Ino, info.ModTime().Unix()), nil
}

// Version gives the installed CRIU's version, as in 40201 for 4.2.1.
func Version(ctx context.Context) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	response, err := call{}.run(ctx, &rpc.CriuReq{Type: rpc.CriuReqType_VERSION.Enum()})
	version := response.GetVersion()
	return int(version.GetMajorNumber()*10000 + version.GetMinorNumber()*100 + version.GetSublevel()), err
}

// Prepare gives CRIU its work directory, and comes before Dump or Restore. In it are the facts
// that CRIU learns by probing the kernel, which would hang in a pod whose traffic is blocked.
func Prepare(ctx context.Context, owner model.Owner) error {
	build, err := Build()
	if err != nil {
		return err
	}
	err = errors.Join(
		os.Mkdir(workDir, 0o700), os.Chown(workDir, int(owner.UID), int(owner.GID)), os.Mkdir(imageDir, 0o755),
		os.Symlink(workDir, workLink), os.Symlink(imageDir, imageLink),
		os.WriteFile(configPath, []byte("work-dir "+workDir+"\nlog-file "+logPath+"\n"), 0o644),
		// CRIU insists on gzip for the pod's /tmp, and the real one is slower than any disk or link.
		os.WriteFile(pod.Stage+"/gzip", []byte("#!/bin/sh\nexec cat\n"), 0o755),
	)
	if err != nil {
		return err
	}
	cache := filepath.Join(pod.RunDir, "kernel-facts-"+build)
	if facts, err := os.ReadFile(cache); err == nil {
		return os.WriteFile(kernelFactsPath, facts, 0o644)
	}
	facts, err := probeKernel(ctx, owner)
	if err != nil {
		return err
	}
	return renameio.WriteFile(cache, facts, 0o600)
}

func probeKernel(ctx context.Context, owner model.Owner) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// This is the lightest request that makes CRIU probe.
	request := &rpc.CriuReq{Type: rpc.CriuReqType_CPUINFO_DUMP.Enum(), Opts: options()}
	request.Opts.ImagesDir = new(workLink)
	if _, err := (call{owner: owner, capabilities: dumpCapabilities()}).run(ctx, request); err != nil {
		return nil, fmt.Errorf("cannot probe the kernel: %w", err)
	}
	return os.ReadFile(kernelFactsPath)
}
