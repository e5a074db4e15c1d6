// Command describe writes the packages' manual pages and copyright files, from the programs
// themselves. packaging/build runs it from the top of the checkout.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"time"
)

const usage = "usage: describe [-version V] [-time SECONDS] {manual LULL DIR | compat-manual LULL-COMPAT DIR | copyright PACKAGE...}"

func main() {
	version := flag.String("version", "unreleased", "Lull's version")
	released := flag.Int64("time", time.Now().Unix(), "the pages' date, in seconds since 1970")
	flag.Parse()
	m := manual{dir: flag.Arg(2), version: *version, date: time.Unix(*released, 0).UTC()}
	err := errors.New(usage)
	switch command := flag.Arg(0); {
	case command == "manual" && flag.NArg() == 3:
		err = m.writeLull(flag.Arg(1))
	case command == "compat-manual" && flag.NArg() == 3:
		err = m.writeCompat(flag.Arg(1))
	case command == "copyright" && flag.NArg() > 1:
		err = writeCopyright(os.Stdout, flag.Args()[1:])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "describe:", err)
		os.Exit(1)
	}
}

func output(program string, args ...string) ([]byte, error) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", cmd, err)
	}
	return out, nil
}
