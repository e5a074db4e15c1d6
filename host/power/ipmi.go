package power

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"lull/model"
)

const (
	ipmiTimeout = 15 * time.Second
	// maxPasswordBytes is the limit of IPMI 2.0.
	maxPasswordBytes = 20
	// sharedPassword serves the hosts that have no file of their own. No host can have its name.
	sharedPassword = "_default"
)

// ReadPassword gives the password of a host's BMC, from a file in dir that only the caller can read.
func ReadPassword(dir, host string) (string, error) {
	own := filepath.Join(dir, filepath.Base(host))
	file, err := os.Open(own)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = os.Open(filepath.Join(dir, sharedPassword))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no password for the BMC; put it in %s, with mode 600", own)
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	if info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return "", fmt.Errorf("users can get at %s; change the password, and give the file to root with mode 600", file.Name())
	}
	text, err := io.ReadAll(io.LimitReader(file, 1<<10))
	password := strings.Trim(strings.TrimPrefix(string(text), "\ufeff"), "\r\n")
	if err == nil && (password == "" || len(password) > maxPasswordBytes || strings.ContainsAny(password, "\r\n\x00")) {
		err = fmt.Errorf("%s is not one line of 1 to %d bytes; put only the password in it", file.Name(), maxPasswordBytes)
	}
	return password, err
}

// CheckBMC logs in to a BMC with the rights that SwitchOn needs, and changes nothing.
func CheckBMC(ctx context.Context, bmc model.BMC, password string) error {
	return chassisPower(ctx, bmc, password, "status")
}

// SwitchOn does nothing to a machine that is on.
func SwitchOn(ctx context.Context, bmc model.BMC, password string) error {
	return chassisPower(ctx, bmc, password, "on")
}

func chassisPower(ctx context.Context, bmc model.BMC, password, verb string) error {
	ctx, cancel := context.WithTimeout(ctx, ipmiTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ipmitool", "-I", "lanplus", "-H", bmc.Host, "-p", strconv.Itoa(int(bmc.Port)), "-U", bmc.User,
		"-E", "-L", "OPERATOR", "-N", "1", "-R", "2", "chassis", "power", verb)
	// Any user can read a command line, but only root this environment.
	cmd.Env = []string{"IPMITOOL_PASSWORD=" + password}
	output, err := cmd.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("there is no ipmitool; install it")
	} else if err != nil {
		said := strings.TrimSpace(string(output))
		if said = said[strings.LastIndex(said, "\n")+1:]; said == "" {
			said = err.Error()
		}
		return fmt.Errorf("cannot use the BMC at %s (%s); check its address, user and password", bmc.Host, said)
	}
	return nil
}
