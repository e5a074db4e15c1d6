package cluster

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

const (
	consulDir       = "/var/lib/lull-consul"
	consulBinDir    = consulDir + "/bin"
	consulConfigDir = consulDir + "/config"
	consulDataDir   = consulDir + "/data"
	consulProgram   = consulBinDir + "/consul"
	consulSocket    = "/run/lull-consul/http.sock"

	consulConfigFile = consulConfigDir + "/consul.json"
	consulCAFile     = consulConfigDir + "/ca.pem"
	consulCertFile   = consulConfigDir + "/cert.pem"
	consulKeyFile    = consulConfigDir + "/key.pem"

	consulRPCPort    = 8300
	consulGossipPort = 8301
	consulUIPort     = 8500

	oldestConsul     = consulVersion(1_07)
	suggestedRelease = "1.21.5"
	versionTimeout   = 20 * time.Second
)

// A consulVersion is 100 times the major version, plus the minor.
type consulVersion int

func versionOf(ctx context.Context, program string) (consulVersion, error) {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, "version")
	command.WaitDelay = time.Second
	output, err := command.Output()
	if err != nil {
		return 0, fmt.Errorf("it does not run here (%w)", err)
	}
	return parseVersion(string(output))
}

func parseVersion(output string) (consulVersion, error) {
	var major, minor uint8
	// Debian's build leaves out the "v".
	if _, err := fmt.Sscanf(strings.Replace(output, "Consul v", "Consul ", 1), "Consul %d.%d", &major, &minor); err != nil {
		return 0, errors.New("it does not say that it is Consul")
	}
	version := 100*consulVersion(major) + consulVersion(minor)
	if version < oldestConsul {
		return 0, fmt.Errorf("it is Consul %d.%d, and Lull needs 1.7 or later", major, minor)
	}
	return version, nil
}

// findConsul returns the path of a usable Consul: the file given, or else the one on PATH.
func findConsul(ctx context.Context, given string) (string, error) {
	archive := fmt.Sprintf("consul_%s_linux_%s.zip", suggestedRelease, runtime.GOARCH)
	remedy := fmt.Sprintf(`get one with "wget https://releases.hashicorp.com/consul/%s/%s && unzip %[2]s consul", then run "sudo lull init --consul ./consul"`,
		suggestedRelease, archive)
	if given != "" {
		// A bare name means the file here, and not one on PATH.
		program, err := filepath.Abs(given)
		if err == nil {
			_, err = versionOf(ctx, program)
		}
		if err != nil {
			return "", badInput("--consul %q is unusable: %w; %s", given, err, remedy)
		}
		return program, nil
	}
	program, err := exec.LookPath("consul")
	if err != nil {
		return "", errors.New("there is no consul on PATH; " + remedy)
	}
	if _, err := versionOf(ctx, program); err != nil {
		return "", fmt.Errorf("%s is unusable: %w; %s", program, err, remedy)
	}
	return program, nil
}

func hashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// copyConsul installs a local file, which Consul's own user might not be able to reach where it is.
func (m machine) copyConsul(path string) error {
	hash, err := hashFile(path)
	if err != nil {
		return err
	}
	program, err := os.Open(path)
	if err != nil {
		return err
	}
	defer program.Close()
	return m.installConsul(program, hash)
}

// installConsul puts the program in place only if it has the given hash.
func (m machine) installConsul(program io.Reader, wantHash string) error {
	for _, dir := range []string{consulDir, consulBinDir} {
		if err := makeDir(m.path(dir), 0o755, 0, 0); err != nil {
			return err
		}
	}
	file, err := renameio.NewPendingFile(m.path(consulProgram), renameio.WithTempDir(m.path(consulBinDir)), renameio.WithStaticPermissions(0o755))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, hash), program); err != nil {
		return fmt.Errorf("copying Consul to %s failed: %w; mend that and try again", consulBinDir, err)
	}
	if hex.EncodeToString(hash.Sum(nil)) != wantHash {
		return errors.New("the copy of Consul does not have the hash of the original; try again")
	}
	return file.CloseAtomicallyReplace()
}

// startConsul configures the installed Consul for this member, and starts it.
func (m *Member) startConsul(ctx context.Context, gossipKey string) error {
	version, err := versionOf(ctx, m.machine.path(consulProgram))
	if err != nil {
		return fmt.Errorf("the cluster's Consul is unusable: %w; all members need the server's architecture", err)
	}
	if err := m.checkPorts(); err != nil {
		return err
	}
	config, err := m.consulConfig(version, gossipKey)
	if err != nil {
		return err
	}
	if err := m.writeConsulFiles(config); err != nil {
		return err
	}
	return m.machine.systemctl(ctx, "restart", consulUnit)
}

// checkPorts finds at once what would otherwise show only as a Consul that never comes up.
func (m *Member) checkPorts() error {
	endpoints := []string{netip.AddrPortFrom(m.Address, consulGossipPort).String(), "127.0.0.1:" + strconv.Itoa(m.machine.uiPort)}
	if m.isServer() {
		endpoints = append(endpoints, netip.AddrPortFrom(m.Address, consulRPCPort).String())
	}
	for _, endpoint := range endpoints {
		listener, err := net.Listen("tcp", endpoint)
		if err != nil {
			return fmt.Errorf(`the port %s is in use, perhaps by another Consul; stop what "ss -ltnp" shows there`, endpoint)
		}
		listener.Close()
	}
	return nil
}

func (m *Member) writeConsulFiles(config settings) error {
	uid, gid, err := m.machine.consulIDs()
	if err != nil {
		return err
	}
	key, keyErr := os.ReadFile(m.machine.statePath(keyFile))
	text, textErr := json.MarshalIndent(config, "", "  ")
	dataErr := makeDir(m.machine.path(consulDataDir), 0o700, uid, gid)
	configErr := makeDir(m.machine.path(consulConfigDir), 0o750, 0, gid)
	if err := cmp.Or(keyErr, textErr, dataErr, configErr); err != nil {
		return err
	}
	// The configuration comes last, since the unit starts once it exists.
	for _, file := range []struct {
		path string
		data []byte
	}{
		{consulCAFile, certificatePEM(m.stored.CA)},
		{consulCertFile, certificatePEM(m.stored.Certificate)},
		{consulKeyFile, key},
		{consulConfigFile, text},
	} {
		path := m.machine.path(file.path)
		if err := cmp.Or(writeSecret(path, file.data), os.Chown(path, 0, gid), os.Chmod(path, 0o640)); err != nil {
			return err
		}
	}
	return nil
}

func (m machine) consulIDs() (uid, gid int, err error) {
	account, err := m.consulUser()
	if err != nil {
		return 0, 0, fmt.Errorf("%w; install Lull from its Debian package, which makes that user", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	return uid, gid, cmp.Or(uidErr, gidErr)
}

// makeDir sets the mode itself, whatever root's umask is.
func makeDir(path string, mode os.FileMode, uid, gid int) error {
	return cmp.Or(os.MkdirAll(path, mode), os.Chown(path, uid, gid), os.Chmod(path, mode))
}
