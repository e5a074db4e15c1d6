// Command lull-pod runs inside a job's pod: as its init, and under the names rsh, ssh, scp, srun,
// pbsdsh and blaunch as the way to the job's other pods.
//
// CRIU must be able to save it, so the runtime may keep no cgroup file open and make no MPTCP socket.
//
//go:debug containermaxprocs=0
//go:debug updatemaxprocs=0
//go:debug multipathtcp=0
//go:debug decoratemappings=0
package main

import (
	"os"

	"lull/migrate/podinit"
)

func main() { os.Exit(podinit.Main(os.Args)) }
