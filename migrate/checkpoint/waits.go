package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	core "github.com/checkpoint-restore/go-criu/v7/crit/images/criu-core"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"
)

// A thread's image is two magic numbers, a length, and a message of that length.
const coreHeaderBytes = 12

// restartWaits has each thread that was saved in a timed wait begin that wait again. CRIU makes
// it fail with EINTR, which a program that handles no signal does not expect: "tail -f" gives up.
func restartWaits(dir string) error {
	paths, err := filepath.Glob(filepath.Join(dir, "core-*.img"))
	for _, path := range paths {
		err = errors.Join(err, restartWait(path))
	}
	return err
}

func restartWait(path string) error {
	// The numbers are those of x86-64, as are the registers. Other threads have none.
	const poll, clockNanosleep, syscallBytes = 7, 230, 2
	image, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var thread core.CoreEntry
	if err := proto.Unmarshal(image[min(coreHeaderBytes, len(image)):], &thread); err != nil {
		return fmt.Errorf("cannot read %s: %w", filepath.Base(path), err)
	}
	registers := thread.GetThreadInfo().GetGpregs()
	call := registers.GetOrigAx()
	// C's sleep() has the kernel write the time left over the time asked for. Any other sleep would
	// start from the beginning, so it is left to its caller, which knows to go on.
	countsDown := call == clockNanosleep && registers.GetDx() == registers.GetR10()
	if int64(registers.GetAx()) != -int64(unix.EINTR) || call != poll && !countsDown {
		return nil
	}
	registers.Ax, registers.Ip = &call, new(registers.GetIp()-syscallBytes)
	message, err := proto.Marshal(&thread)
	if err != nil {
		return err
	}
	header := binary.LittleEndian.AppendUint32(image[:coreHeaderBytes-4], uint32(len(message)))
	return os.WriteFile(path, append(header, message...), 0o600)
}
