//go:build !amd64

package facts

import (
	"os"
	"runtime"
)

// cpuDescription matches no other host's, since Lull cannot compare CPUs of this architecture.
func cpuDescription() string {
	host, _ := os.Hostname() // falls back on uname, which cannot fail
	return runtime.GOARCH + "-only-" + host
}
