// Package cpu decides between which CPUs a running program can pass, and how to start a job so
// that there are more of them. It does no I/O.
//
// CRIU is little help: unless asked it compares no CPUs, and it drops the registers that a target
// lacks. It does put the others in the target's own places. What it cannot convert is in the
// program's memory: the code that was picked at the start, the size that glibc reserves for XSAVE,
// and any registers that were on a stack when the part froze.
package cpu

// largestFrame is how far the registers in a signal frame may grow. A signal stack was sized on
// the first host, by AT_MINSIGSTKSZ or SIGSTKSZ, and glibc gives the latter as at least twice this.
const largestFrame = 4096

// Obstacle says why a part saved on CPU from cannot go on at CPU to, in words that follow a host's
// name and a colon, or returns "" if it can. Both are the fact CPU of a host. A level other than ""
// means that the job was started under its Masks. If from is "", the job has yet to start.
func Obstacle(from, to, level string) string {
	if from == to || from == "" && level == "" {
		return ""
	}
	target, ok := parse(to)
	if !ok {
		return "its CPU cannot be compared"
	}
	if level != "" {
		if reason := target.shortOf(level); reason != "" || from == "" {
			return reason
		}
	}
	source, ok := parse(from)
	if !ok {
		return "its CPU cannot be compared"
	}
	if size := target.frameSize(); size > largestFrame && size > source.frameSize() {
		return "its CPU needs larger signal stacks"
	}
	if level == "" {
		return unmaskedObstacle(&source, &target)
	}
	return maskedObstacle(&source, &target, level)
}

// unmaskedObstacle is for a program that may be using all that the source has.
func unmaskedObstacle(source, target *description) string {
	if name := target.features.lacks(source.features); name != "" {
		return "its CPU lacks " + name
	}
	// RCPPS, RSQRTPS and x87's sines and logarithms round in each maker's own way.
	if source.vendor != target.vendor {
		return "its CPU is of another make"
	}
	// Where there was no XSAVE, glibc chose FXSAVE, whose size never changes.
	if !source.usesXSAVE() {
		return ""
	}
	for component := range source.xsave {
		switch {
		case source.xsave[component] == target.xsave[component]:
		case !target.has(component):
			// Even MPX, which nothing uses: a thread that froze in glibc's resolver has it in an
			// XSAVEC header, and XRSTOR faults on that.
			return "its CPU lacks " + stateName(component) + " registers"
		case source.has(component):
			return "its CPU saves " + stateName(component) + " registers elsewhere"
		case component != pkruState:
			// glibc's lazy-binding and TLSDESC trampolines would save these too, past the room
			// that was measured at the start. They never save PKRU.
			return "its CPU has extra " + stateName(component) + " registers"
		}
	}
	return ""
}

// maskedObstacle is for a program that uses no more than a level which the target meets. The masks
// have turned glibc's XSAVE off. That leaves the kernel's: a thread that froze in a signal handler
// has a frame of the source's on its stack, and will hand it to the target's sigreturn.
func maskedObstacle(source, target *description, level string) string {
	switch {
	case source.usesXSAVE() && !target.usesXSAVE():
		return "its CPU lacks xsave" // CRIU refuses this
	case source.frameSize() > target.frameSize():
		// From a frame larger than its own, Linux takes x87 and SSE, and silently zeroes the rest.
		if level == v3 {
			return "its CPU saves fewer registers"
		}
	case source.has(pkruState) && !target.has(pkruState):
		// Any other frame is taken as it is. PKRU is in use in each, and XRSTOR would fault.
		return "its CPU lacks pku registers"
	case source.has(pkruState) && source.xsave[pkruState] != target.xsave[pkruState]:
		// Stray bytes would become the thread's rights to its own memory.
		return "its CPU saves pku registers elsewhere"
	}
	return ""
}

func stateName(component int) string {
	switch component {
	case avxState:
		return "avx"
	case 3, 4:
		return "mpx"
	case 5, 6, 7:
		return "avx512"
	case pkruState:
		return "pku"
	case 17, tileState:
		return "amx"
	case 19:
		return "apx"
	}
	return "newer"
}
